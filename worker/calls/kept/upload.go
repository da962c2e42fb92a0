package kept

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/datacall/datacall/sqlexec/forms"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

const maxNameBytes = 200

// Upload is the files that come with one request.
type Upload struct {
	Files []model.KeptFile
	data  [][]byte
}

func (u *Upload) add(role model.FileRole, file model.Attachment) {
	u.Files = append(u.Files, Describe(role, file))
	u.data = append(u.data, file.Data)
}

// AddForm takes a form that has been validated.
func (u *Upload) AddForm(form *forms.Form) error {
	name, err := form.FileName()
	if err != nil {
		return err
	}
	if err := checkName(name); err != nil {
		return err
	}
	u.add(model.RoleForm, model.Attachment{Name: "form.yaml", Data: []byte(form.Definition)})
	if len(form.Workbook) > 0 {
		u.add(model.RoleWorkbook, model.Attachment{Name: name, Data: form.Workbook})
	}
	return nil
}

// Attach refuses attachments that are over the limits, or that could not lie side by side in a folder.
func (u *Upload) Attach(role model.FileRole, attachments []model.Attachment) error {
	if len(attachments) > model.MaxAttachments {
		return model.TooLarge("there are %d attachments, and the limit is %d", len(attachments), model.MaxAttachments)
	}
	seen, total := map[string]bool{}, 0
	for _, attachment := range attachments {
		if err := checkName(attachment.Name); err != nil {
			return err
		}
		if seen[strings.ToLower(attachment.Name)] {
			return model.Invalid("two attachments are named %q: rename one", attachment.Name)
		}
		seen[strings.ToLower(attachment.Name)] = true
		total += len(attachment.Data)
		if total > model.MaxAttachmentBytes {
			return model.TooLarge("the attachments are larger than %d MiB in all", model.MaxAttachmentBytes>>20)
		}
		u.add(role, attachment)
	}
	return nil
}

// Store keeps the files for good.
func (u *Upload) Store(ctx context.Context, tx *ledger.Tx) error {
	for _, data := range u.data {
		if err := Add(ctx, tx, data); err != nil {
			return err
		}
	}
	return nil
}

func checkName(name string) error {
	isText := utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
	isPath := strings.ContainsAny(name, `/\`) || strings.Trim(name, ". ") == ""
	if !isText || isPath || len(name) > maxNameBytes {
		return model.Invalid("%.80q cannot be a file's name, which is up to %d bytes of text without a folder", name, maxNameBytes)
	}
	return nil
}

// Form reads back what [Upload.AddForm] took.
func Form(ctx context.Context, l *ledger.Ledger, format int, files []model.KeptFile) (*forms.Form, error) {
	form := &forms.Form{Format: format}
	for _, file := range files {
		if file.Role != model.RoleForm && file.Role != model.RoleWorkbook {
			continue
		}
		data, err := Read(ctx, l, file)
		if err != nil {
			return nil, err
		}
		if file.Role == model.RoleForm {
			form.Definition = string(data)
		} else {
			form.Workbook = data
		}
	}
	return form, nil
}
