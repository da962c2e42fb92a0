// Package chars decodes a file's bytes as text, and scans that text quickly.
package chars

import (
	"bufio"
	"errors"
	"io"
)

func IsDigit(c byte) bool { return c-'0' <= 9 }

func IsDigits(text []byte) bool { return len(text) > 0 && CountDigits(text) == len(text) }

func CountDigits(text []byte) int {
	count := 0
	for count < len(text) && IsDigit(text[count]) {
		count++
	}
	return count
}

func CountLetters(text []byte) int {
	count := 0
	for count < len(text) && text[count]|0x20-'a' <= 'z'-'a' {
		count++
	}
	return count
}

func IsVisibleASCII(c byte) bool { return c-'!' <= '~'-'!' }

// Peek returns the next n bytes, or all that there are.
func Peek(stream *bufio.Reader, n int) ([]byte, error) {
	head, err := stream.Peek(n)
	if errors.Is(err, io.EOF) {
		return head, nil
	}
	return head, err
}
