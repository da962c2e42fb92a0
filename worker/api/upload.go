package api

import (
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/datacall/datacall/worker/model"
)

// uploadPatience is how long an upload may send nothing, while its tables wait for it.
const uploadPatience = time.Minute

// maxUploadKey holds api.max_upload in a request's context.
type maxUploadKey struct{}

// File is a request's body, as a file that is read while it arrives.
type File struct {
	Name    string `query:"file" maxLength:"1024" doc:"The file's name, which tells its format"`
	request huma.Context
}

// Resolve is how huma hands over the request.
func (f *File) Resolve(request huma.Context) []error {
	f.request = request
	return nil
}

// upload has no body if the request has neither content nor a file's name.
func (f *File) upload() model.Upload {
	request, response := humago.Unwrap(f.request)
	if request.ContentLength == 0 && f.Name == "" {
		return model.Upload{}
	}
	limit := f.request.Context().Value(maxUploadKey{}).(int64)
	return model.Upload{Name: f.Name, Body: newUploadBody(response, request, limit)}
}

// withFile describes an operation whose input has a [File].
func withFile(op huma.Operation) huma.Operation {
	op.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	return op
}

func errLargeUpload(limit int64) *model.Error {
	return model.TooLarge("the upload is over api.max_upload, which is %d bytes: compress it, or split it", limit)
}

// uploadBody bounds an upload's size and its pauses.
type uploadBody struct {
	body        io.Reader
	connection  *http.ResponseController
	read, limit int64

	// mu guards the connection's read deadline, and done, which is set once nothing more is to be read.
	mu   sync.Mutex
	done bool
}

func newUploadBody(response http.ResponseWriter, request *http.Request, limit int64) *uploadBody {
	return &uploadBody{body: request.Body, connection: http.NewResponseController(response), limit: limit}
}

// Read has a deadline only while it waits.
func (b *uploadBody) Read(p []byte) (int, error) {
	b.setDeadline(time.Now().Add(uploadPatience), false)
	n, err := b.body.Read(p)
	b.read += int64(n)
	switch {
	case b.read > b.limit:
		return 0, errLargeUpload(b.limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return n, model.Unavailable("the upload sent nothing for %s", uploadPatience)
	case err != nil && !errors.Is(err, io.EOF):
		return n, model.Unavailable("the upload broke off")
	}
	b.setDeadline(time.Time{}, err != nil)
	return n, err
}

// Close makes a read that waits, and any later one, fail at once.
func (b *uploadBody) Close() error {
	b.setDeadline(time.Now(), true)
	return nil
}

func (b *uploadBody) setDeadline(deadline time.Time, last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.done {
		_ = b.connection.SetReadDeadline(deadline) // A listener that takes none still reads.
		b.done = last
	}
}
