// Package saved keeps a signed result in one file that can be verified offline:
// a zip of manifest.json, signature.json and pages/N.json.zst, each as it was sent.
package saved

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/datacall/datacall/messages"
)

type signature struct {
	Key       string `json:"key"`
	Signature string `json:"signature"`
}

func pageName(number int) string { return fmt.Sprintf("pages/%d.json.zst", number) }

// Write saves a result. Each page is checked against the manifest on its way.
func Write(ctx context.Context, w io.Writer, signed messages.SignedManifest, pages messages.PageSource) error {
	manifest, err := signed.Open("")
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	add := func(name string, data []byte) error {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: manifest.SnapshotAt})
		if err == nil {
			_, err = file.Write(data)
		}
		return err
	}
	seal, _ := json.Marshal(signature{signed.Key, signed.Signature}) // Strings always encode.
	if err := add("manifest.json", signed.Body); err != nil {
		return err
	}
	if err := add("signature.json", seal); err != nil {
		return err
	}
	err = manifest.Result(func(ctx context.Context, number int) ([]byte, error) {
		page, err := pages(ctx, number)
		if err == nil {
			err = add(pageName(number), page)
		}
		return page, err
	}).Verify(ctx)
	if err != nil {
		return err
	}
	return archive.Close()
}

// File is an open saved result. Nothing in it has been checked yet.
type File struct {
	Signed  messages.SignedManifest
	archive *zip.ReadCloser
}

// Open reads a file made by [Write].
func Open(path string) (*File, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a result saved with --save: %w", path, err)
	}
	f := &File{archive: archive}
	var seal signature
	var data []byte
	f.Signed.Body, err = f.read("manifest.json")
	if err == nil {
		data, err = f.read("signature.json")
	}
	if err == nil {
		err = json.Unmarshal(data, &seal)
	}
	if err != nil {
		archive.Close()
		return nil, fmt.Errorf("%s is not a result saved with --save: %w", path, err)
	}
	f.Signed.Key, f.Signed.Signature = seal.Key, seal.Signature
	return f, nil
}

// Page is the file's [messages.PageSource].
func (f *File) Page(_ context.Context, number int) ([]byte, error) { return f.read(pageName(number)) }

// Close releases the file.
func (f *File) Close() error { return f.archive.Close() }

// read stops past the size of any real entry, whose digest then cannot match.
func (f *File) read(name string) ([]byte, error) {
	entry, err := f.archive.Open(name)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	return io.ReadAll(io.LimitReader(entry, messages.MaxMessageBytes+1))
}
