package fileops

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/whelk-sh/whelk/command"
	"github.com/whelk-sh/whelk/internal/jsonvalue"
)

var signatures = [...]struct {
	at                 int
	magic, words, mime string
}{
	{257, "ustar  \x00", "POSIX tar archive (GNU)", "application/x-tar"},
	{257, "ustar\x00", "POSIX tar archive", "application/x-tar"},
	{0, "PK\x05\x06", "Zip archive data (empty)", "application/zip"},
	{0, "\xfd7zXZ\x00", "XZ compressed data", "application/x-xz"},
	{0, "\x28\xb5\x2f\xfd", "Zstandard compressed data (v0.8+)", "application/zstd"},
	{0, "7z\xbc\xaf\x27\x1c", "7-zip archive data", "application/x-7z-compressed"},
	{0, "\xff\xd8\xff", "JPEG image data", "image/jpeg"},
	{8, "WEBPVP8", "RIFF (little-endian) data, Web/P image", "image/webp"},
	{8, "WAVEfmt", "RIFF (little-endian) data, WAVE audio", "audio/x-wav"},
	{0, "II*\x00", "TIFF image data, little-endian", "image/tiff"},
	{0, "MM\x00*", "TIFF image data, big-endian", "image/tiff"},
	{4, "ftyp", "ISO Media", "video/mp4"},
	{0, "SQLite format 3\x00", "SQLite 3.x database", "application/vnd.sqlite3"},
	{0, "\x7fELF\x02\x01", "ELF 64-bit LSB", "application/x-executable"},
	{0, "\x7fELF", "ELF", "application/x-executable"},
	{0, "\x00asm", "WebAssembly (wasm) binary module", "application/wasm"},
	{0, "PAR1\x15", "Apache Parquet", "application/octet-stream"},
}

// binaryKind knows a file by its start and its last four bytes, or returns no words.
func binaryKind(head, end string) (words, mime string) {
	var b [32]byte
	copy(b[:], head)
	switch {
	case len(head) == 1:
		return "very short file (no magic)", "application/octet-stream"
	case strings.HasPrefix(head, "\x1f\x8b\x08") && len(head) > 10:
		return gzipWords(head, end), "application/gzip"
	case strings.HasPrefix(head, "PK\x03\x04"):
		method := [...]string{"store", "deflate"}[min(b[8], 1)]
		return fmt.Sprintf("Zip archive data, at least v%d.%d to extract, compression method=%s", b[4]/10, b[4]%10, method), "application/zip"
	case strings.HasPrefix(head, "BZh") && strings.HasPrefix(string(b[4:]), "1AY&SY"):
		return "bzip2 compressed data, block size = " + head[3:4] + "00k", "application/x-bzip2"
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"):
		colours := [...]string{" grayscale", "", "/color RGB", " colormap", " gray+alpha", "", "/color RGBA"}[min(b[25], 6)]
		return fmt.Sprintf("PNG image data, %d x %d, %d-bit%s, %sinterlaced", binary.BigEndian.Uint32(b[16:]), binary.BigEndian.Uint32(b[20:]),
			b[24], colours, [...]string{"non-", ""}[min(b[28], 1)]), "image/png"
	case strings.HasPrefix(head, "GIF87a") || strings.HasPrefix(head, "GIF89a"):
		return fmt.Sprintf("GIF image data, version %s, %d x %d", head[3:6], binary.LittleEndian.Uint16(b[6:]), binary.LittleEndian.Uint16(b[8:])), "image/gif"
	case strings.HasPrefix(head, "%PDF-") && len(head) >= 8:
		return "PDF document, version " + head[5:8], "application/pdf"
	}
	for _, s := range signatures {
		if len(head) > s.at && strings.HasPrefix(head[s.at:], s.magic) {
			return s.words, s.mime
		}
	}
	return "", ""
}

func gzipWords(head, end string) string {
	const hasExtra, hasName = 4, 8
	words := "gzip compressed data"
	if name, _, _ := strings.Cut(head[10:], "\x00"); head[3]&(hasExtra|hasName) == hasName {
		words += `, was "` + name + `"`
	}
	if modified := binary.LittleEndian.Uint32([]byte(head[4:8])); modified != 0 {
		words += ", last modified: " + time.Unix(int64(modified), 0).UTC().Format(time.ANSIC)
	}
	words += [...]string{"", ", max compression", ", max speed"}[strings.IndexByte("\x02\x04", head[8])+1]
	if head[9] == 3 {
		words += ", from Unix"
	}
	return fmt.Sprint(words, ", original size modulo 2^32 ", binary.LittleEndian.Uint32([]byte(end)))
}

// encodingOf returns no words for what is not text.
func encodingOf(text string) (words, charset string) {
	isBinary := func(r rune) bool { return r < 7 || r > '\r' && r < ' ' && r != 0x1b || r == 0x7f }
	switch {
	case strings.HasPrefix(text, "\xff\xfe"):
		return "Unicode text, UTF-16, little-endian text", "utf-16le"
	case strings.HasPrefix(text, "\xfe\xff"):
		return "Unicode text, UTF-16, big-endian text", "utf-16be"
	case strings.ContainsFunc(text, isBinary):
		return "", "binary"
	case !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }):
		return "ASCII text", "us-ascii"
	case strings.HasPrefix(text, "\xef\xbb\xbf") && utf8.ValidString(text):
		return "Unicode text, UTF-8 (with BOM) text", "utf-8"
	case utf8.ValidString(text):
		return "Unicode text, UTF-8 text", "utf-8"
	}
	for _, b := range []byte(text) {
		if 0x80 <= b && b < 0xa0 {
			return "Non-ISO extended-ASCII text", "unknown-8bit"
		}
	}
	return "ISO-8859 text", "iso-8859-1"
}

func textKind(c *command.Call, whole string) fileKind {
	text := whole
	if end := 64 << 10; len(text) > end {
		for cut := end; end > cut-3 && !utf8.RuneStart(text[end]); {
			end--
		}
		text = text[:end]
	}
	words, charset := encodingOf(text)
	first, rest, _ := strings.Cut(text, "\n")
	second, _, _ := strings.Cut(rest, "\n")
	switch {
	case words == "":
		return fileKind{"data", "application/octet-stream", charset}
	case isJSON(c, whole):
		return fileKind{"JSON text data", "application/json", charset}
	case isJSON(c, first) && isJSON(c, second):
		return fileKind{"New Line Delimited JSON text data", "application/x-ndjson", charset}
	case isCSV(text):
		return fileKind{"CSV text", "text/csv", charset}
	case strings.HasPrefix(text, "<svg") || strings.HasPrefix(text, "<?xml") && strings.Contains(text, "<svg"):
		return fileKind{"SVG Scalable Vector Graphics image", "image/svg+xml", charset}
	case strings.HasPrefix(charset, "utf-16"):
		text = strings.ReplaceAll(text[2:], "\x00", "")
	}
	language, mime := languageOf(text)
	if language != "" {
		words = language + ", " + words
	}
	if strings.HasSuffix(language, "script") {
		words += " executable"
	}
	return fileKind{words + lineNotes(text), cmp.Or(mime, "text/plain"), charset}
}

func isJSON(c *command.Call, text string) bool {
	_, ok := jsonvalue.ParseContainer(&c.Meter, text)
	return ok
}

// isCSV wants the first lines, at least two, to have the same number of fields, at least three.
func isCSV(text string) bool {
	commas, first, rows, quoted := 0, 0, 0, false
	for i := 0; i < len(text) && rows < 10; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			commas++
		case c == '\n' && !quoted:
			if first = cmp.Or(first, commas); commas != first || commas < 2 {
				return false
			}
			commas, rows = 0, rows+1
		}
	}
	return rows >= 2
}

func interpreterOf(line string) (language, mime string) {
	words := strings.Fields(line)
	if len(words) > 1 && path.Base(words[0]) == "env" {
		words = words[1:]
	} else if len(words) == 0 {
		return "", ""
	}
	switch strings.TrimRight(path.Base(words[0]), "0123456789.") {
	case "bash":
		return "Bourne-Again shell script", "text/x-shellscript"
	case "sh":
		if words[0] == "/bin/sh" {
			return "POSIX shell script", "text/x-shellscript"
		}
	case "python":
		return "Python script", "text/x-script.python"
	case "node":
		return "Node.js script", "application/javascript"
	case "ruby":
		return "Ruby script", "text/x-ruby"
	case "perl":
		return "Perl script", "text/x-perl"
	}
	return "a " + strings.Join(words, " ") + " script", ""
}

func languageOf(text string) (language, mime string) {
	start := strings.ToLower(text[:min(len(text), 4096)])
	switch first, _, _ := strings.Cut(text, "\n"); {
	case strings.HasPrefix(first, "#!"):
		return interpreterOf(first[2:])
	case strings.HasPrefix(start, "<?php"):
		return "PHP script", "text/x-php"
	case strings.HasPrefix(start, "<?xml version=") && len(start) > 18:
		return "XML " + start[15:18] + " document", "text/xml"
	case strings.Contains(start, "<!doctype html") || strings.Contains(start, "<html") || strings.Contains(start, "<head>"):
		return "HTML document", "text/html"
	case strings.HasPrefix(first, "diff ") || strings.HasPrefix(first, "--- ") && strings.Contains(start, "\n+++ "):
		return "unified diff output", "text/x-diff"
	case strings.HasPrefix(first, `"""`):
		return "Python script", "text/x-script.python"
	}
	for line := range strings.Lines(text[:min(len(text), 8192)]) {
		line = strings.TrimRight(line, " \r\n")
		switch word, _, _ := strings.Cut(line, " "); {
		case word == "#include":
			return "C source", "text/x-c"
		case word == "from" && strings.Contains(line, " import "), word == "class" && strings.HasSuffix(line, ":"),
			strings.HasPrefix(strings.TrimLeft(line, " \t"), "def ") && strings.HasSuffix(line, "):"):
			return "Python script", "text/x-script.python"
		case word == "import" && (strings.Contains(line, ` from "`) || strings.Contains(line, " from '")), word == "module.exports",
			word == "export" && (strings.HasSuffix(line, "{") || strings.HasPrefix(line, "export const ")),
			word == "const" && strings.Contains(line, "= require("):
			return "JavaScript source", "application/javascript"
		}
	}
	return "", ""
}

func lineNotes(text string) (notes string) {
	longest := 0
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		longest = max(longest, utf8.RuneCountInString(line))
	}
	if longest > 300 {
		notes = fmt.Sprintf(", with very long lines (%d)", longest)
	}
	var ends []string
	pairs := strings.Count(text, "\r\n")
	for i, count := range [...]int{pairs, strings.Count(text, "\r") - pairs, strings.Count(text, "\n") - pairs} {
		if count > 0 {
			ends = append(ends, [...]string{"CRLF", "CR", "LF"}[i])
		}
	}
	if kinds := strings.Join(ends, ", "); kinds != "LF" {
		notes += ", with " + cmp.Or(kinds, "no") + " line terminators"
	}
	if strings.Contains(text, "\x1b") {
		notes += ", with escape sequences"
	}
	if strings.Contains(text, "\b") {
		notes += ", with overstriking"
	}
	return notes
}
