package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns all of a file's bytes, or refuses it if there are more than maxBytes.
func Read(from io.Reader, maxBytes int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, int64(maxBytes)+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxBytes>>20)
	}
	return data, err
}

// ReadFile is [Read] for a path, which its errors name.
func ReadFile(path string, maxBytes int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := Read(file, maxBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// ReadText is [Read] and then [Text].
func ReadText(from io.Reader, maxBytes int) (string, error) {
	data, err := Read(from, maxBytes)
	if err != nil {
		return "", err
	}
	return Text(data)
}

// Text decodes UTF-8, or the UTF-16 that PowerShell writes. It refuses other bytes, because replacing them
// would change a value unseen.
func Text(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	replacement := []byte(string(utf8.RuneError))
	replaced := bytes.Contains(text, replacement) && !bytes.Contains(data, replacement)
	if err != nil || replaced || !utf8.Valid(text) || bytes.Contains(text, []byte{0}) {
		return "", errors.New("the text holds a NUL, or is neither UTF-8 nor UTF-16 with a byte order mark")
	}
	return string(text), nil
}
