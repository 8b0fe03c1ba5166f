// Sends ordinary requests to the URL in its argument. Prints a line for each: a name, the status and the answer.
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";

const json = { "Content-Type": "application/json" };
const text = JSON.stringify({ q: "naïve 😀", cut: "😀".slice(0, 1), items: [1.5e300, null, {}] });
const parts = new FormData();
parts.append("prénom", "Zoë\r\nBrontë");
parts.append('a "quoted" name', "");
parts.append("file", new Blob([new Uint8Array(70000).fill(200)]), "résumé; 履歴書.pdf");
parts.append("unchosen", new Blob([]), "");

const requests = {
  form: { body: new URLSearchParams({ q: "a+b c", "größe[]": "€" }) },
  json: { body: text, headers: json },
  "json-as-text": { body: text },
  "json-scalar": { body: "null", headers: json },
  gzip: { body: gzipSync(text), headers: { ...json, "Content-Encoding": "gzip" } },
  deflate: { body: deflateSync(text), headers: { ...json, "Content-Encoding": "deflate" } },
  br: { body: brotliCompressSync(text), headers: { ...json, "Content-Encoding": "br" } },
  multipart: { body: parts },
  "no-parts": { body: new FormData() },
  stream: { body: new Blob([text]).stream(), headers: json, duplex: "half" },
  "no-body": {},
  "delete-with-a-type": { method: "DELETE", headers: json },
};
for (const [name, options] of Object.entries(requests)) {
  const response = await fetch(`${process.argv[2]}/café/a|b?filter={"a":[1]}`, { method: "POST", ...options });
  console.log(name, response.status, JSON.stringify(await response.text()));
}
