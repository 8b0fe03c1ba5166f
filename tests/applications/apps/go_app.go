// Answers with a JSON array of every value of `q` that net/http finds. Under /admin, the array holds the marker.
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
)

func admin(w http.ResponseWriter, r *http.Request) {
	json.NewEncoder(w).Encode([]string{"forbidden"})
}

func valuesOfQ(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	r.ParseMultipartForm(64 << 20)
	values := r.Form["q"]
	for _, cookie := range r.Cookies() {
		if cookie.Name == "q" {
			values = append(values, cookie.Value)
		}
	}
	// As is usual in Go, the body is decoded without a look at Content-Type.
	var document struct {
		Q string `json:"q"`
	}
	if json.NewDecoder(bytes.NewReader(body)).Decode(&document) == nil {
		values = append(values, document.Q)
	}
	json.NewEncoder(w).Encode(values)
}

func main() {
	http.HandleFunc("/admin", admin)
	http.HandleFunc("/admin/", admin)
	http.HandleFunc("/", valuesOfQ)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
