package console

import (
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/datacall/datacall/worker/model"
)

var (
	errUnreadableForm = model.Invalid("the address or the form cannot be read")
	errNoFile         = model.Invalid("choose a file first")
)

// uploads are the files of a form, which are read as they arrive. Its other fields come before them.
type uploads struct {
	body  io.Closer
	parts *multipart.Reader
	// current is nil after the last.
	current *multipart.Part
}

func hasFiles(request *http.Request) bool {
	return request.Method == http.MethodPost && strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/form-data")
}

// readUpToFiles fills the request's form, and reads no further than the start of its first file.
func (c *console) readUpToFiles(v *visit) error {
	body, err := c.Front.BoundBody(v.response, v.request)
	if err != nil {
		return err
	}
	// The server keeps the request that it made, whose body it must recognize to close a connection that was cut short.
	bounded := *v.request
	bounded.Body = body
	parts, err := bounded.MultipartReader()
	if err != nil {
		return errUnreadableForm
	}
	v.uploads = &uploads{body: body, parts: parts}
	v.request.PostForm = url.Values{}
	v.request.Form = v.request.PostForm
	for room := maxFormBytes; room > 0; {
		if err := v.uploads.advance(); err != nil {
			return err
		}
		// A browser gives a type to each file, even one that was not chosen, and to nothing else.
		part := v.uploads.current
		if part == nil || part.Header.Get("Content-Type") != "" {
			return nil
		}
		value, err := io.ReadAll(io.LimitReader(part, int64(room)))
		if err != nil {
			return explainUpload(err)
		}
		v.request.PostForm.Add(part.FormName(), string(value))
		room -= 1 + len(part.FormName()) + len(value)
	}
	return errUnreadableForm
}

func (u *uploads) advance() (err error) {
	u.current, err = u.parts.NextPart()
	// The reader wraps the end of a body that was cut short, and returns a clean end as it is.
	if err == io.EOF {
		return nil
	}
	return explainUpload(err)
}

func explainUpload(err error) error {
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		return refusal
	}
	if err != nil {
		return model.Invalid("the upload broke off")
	}
	return nil
}

// Read reads the current file. One that is cut short never seems to have ended.
func (u *uploads) Read(p []byte) (int, error) {
	n, err := u.current.Read(p)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, explainUpload(err)
}

// Close makes a read that waits fail at once.
func (u *uploads) Close() error { return u.body.Close() }

// file is the form's one file, to be streamed.
func (v *visit) file() (model.Upload, error) {
	if v.uploads == nil || v.uploads.current == nil || v.uploads.current.FileName() == "" {
		return model.Upload{}, errNoFile
	}
	if name := v.uploads.current.FileName(); isText(name) {
		return model.Upload{Name: name, Body: v.uploads}, nil
	}
	return model.Upload{}, errUnreadableForm
}

// wholeFiles reads all of the form's files into memory, by field.
func (v *visit) wholeFiles(maxBytes int64) (map[string][]model.Attachment, error) {
	const maxParts = 2 * model.MaxAttachments
	files := map[string][]model.Attachment{}
	room := maxBytes
	for count := 0; v.uploads != nil && v.uploads.current != nil; count++ {
		data, err := io.ReadAll(io.LimitReader(v.uploads, room+1))
		if err != nil {
			return nil, err
		}
		room -= int64(len(data))
		if room < 0 || count == maxParts {
			return nil, model.TooLarge("the files are over %d MiB in all, or too many", maxBytes>>20)
		}
		if part := v.uploads.current; part.FileName() != "" {
			files[part.FormName()] = append(files[part.FormName()], model.Attachment{Name: part.FileName(), Data: data})
		}
		if err := v.uploads.advance(); err != nil {
			return nil, err
		}
	}
	return files, nil
}
