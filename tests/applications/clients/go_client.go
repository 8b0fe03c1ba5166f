// Sends ordinary requests to the URL in its argument. Prints a line for each: a name, the status and the answer.
package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"
)

func post(name, contentType, coding string, body io.Reader) {
	request, _ := http.NewRequest("POST", os.Args[1]+"/items", body)
	request.Header.Set("Content-Type", contentType)
	if coding != "" {
		request.Header.Set("Content-Encoding", coding)
	}
	request.AddCookie(&http.Cookie{Name: "q", Value: "two words"})
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		log.Fatal(name, ": ", err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	fmt.Printf("%s %d %q\n", name, response.StatusCode, answer)
}

func main() {
	form := url.Values{"q": {"café & thé", ""}, "a[b]": {"100%"}}.Encode()
	post("form", "application/x-www-form-urlencoded", "", strings.NewReader(form))
	post("json", "application/json; charset=utf-8", "", strings.NewReader(`{"Q":"\u003cb\u003e"}`+"\n"))
	post("json-lines", "application/x-ndjson", "", strings.NewReader("{\"a\":1}\n{\"a\":2}\n"))
	post("empty-json", "application/json", "", nil)
	// A reader of unknown length is sent in chunks.
	post("chunks", "application/json", "", io.MultiReader(strings.NewReader(`{"q":`), strings.NewReader(`1}`)))

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	packer.Name = "items.json"
	packer.Write([]byte(`{"q":"fine"}`))
	packer.Close()
	post("gzip-with-a-name", "application/json", "gzip", &packed)

	var parts bytes.Buffer
	writer := multipart.NewWriter(&parts)
	writer.WriteField("prénom", "Zoë")
	file, _ := writer.CreateFormFile("file", `C:\報告 "final".txt`)
	file.Write([]byte("--\r\n\x00\xff"))
	writer.Close()
	post("multipart", writer.FormDataContentType(), "", &parts)

	writer = multipart.NewWriter(&parts)
	writer.Close()
	post("no-parts", writer.FormDataContentType(), "", &parts)
}
