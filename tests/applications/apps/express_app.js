// Answers with a JSON array of every value of `q` that Express finds. Under /admin, the array holds the marker.
const cookieParser = require("cookie-parser");
const express = require("express");
const multer = require("multer");

const limit = 64 << 20;
const app = express();
app.use("/admin", (request, response) => response.json(["forbidden"]));
app.use(cookieParser());
app.use(express.json({ limit }));
app.use(express.urlencoded({ limit, parameterLimit: 100000 }));
app.use(multer({ limits: { fieldSize: limit } }).any());
app.use((request, response) => response.json([request.query.q, request.body?.q, request.cookies.q].flat()));
app.use((error, request, response, next) => response.sendStatus(400));
app.listen(Number(process.argv[2]), "127.0.0.1");
