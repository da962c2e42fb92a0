package examiner

import (
	"archive/zip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
	"github.com/datacall/datacall/worker/model"
)

// Source is a filing's trail, with the means to read what that names.
type Source struct {
	Org, ExportedBy string
	Signer          *messages.Signer
	Audit           *model.Audit
	// Request returns a version's body, as it was stored.
	Request func(ctx context.Context, version int) ([]byte, error)
	File    func(ctx context.Context, file model.KeptFile, w io.Writer) error
	// Result writes a filed run's rows as a signed file.
	Result func(ctx context.Context, run model.Target, w io.Writer) error
}

type folderWriter struct {
	Source
	archive *zip.Writer
	index   Index
	readme  strings.Builder
}

// WriteZip writes the folder as a zip.
func (s Source) WriteZip(ctx context.Context, out io.Writer) error {
	w := &folderWriter{Source: s, archive: zip.NewWriter(out)}
	w.index = Index{Schema: schema, Org: s.Org, ID: s.Audit.CallID, ExportedBy: s.ExportedBy, ExportedAt: time.Now().UTC()}
	w.say("The record of the filing %s by carrier %s", s.Audit.CallID, s.Org)
	w.say("Exported by %s on %s. Times are in UTC.", s.ExportedBy, w.index.ExportedAt.Format(time.DateTime))
	w.say("To check this folder, with no network: datacall verify FOLDER --key KEY")
	w.say("Get KEY, the carrier's public signing key, from the carrier, and not from this folder.")
	w.say(`Below, "start" and "finish" are a run of the SQL, "send" files its result, and "receive" records the receipt.`)
	for _, entry := range s.Audit.Entries {
		if err := w.addEntry(ctx, entry); err != nil {
			return err
		}
	}
	if err := w.seal(); err != nil {
		return err
	}
	return w.archive.Close()
}

// say keeps each line one line, so that no text from a user can pass for an entry.
func (w *folderWriter) say(format string, args ...any) {
	w.readme.WriteString(writers.Visible(fmt.Sprintf(format, args...)) + "\r\n")
}

func (w *folderWriter) addEntry(ctx context.Context, entry model.AuditEntry) error {
	detail := entry.Details()
	w.sayEntry(entry, detail)
	for _, file := range filesOf(entry) {
		if err := w.add(file.Path, func(to io.Writer) error { return w.File(ctx, file.KeptFile, to) }); err != nil {
			return err
		}
	}
	switch messages.Action(entry.Action) {
	case model.EntryOpen:
		return w.addRequest(ctx, detail)
	case messages.ActionSend:
		run := model.Target{Version: detail.Version, Run: detail.Run}
		return w.add(resultPath(detail), func(to io.Writer) error { return w.Result(ctx, run, to) })
	}
	return nil
}

func (w *folderWriter) sayEntry(entry model.AuditEntry, detail model.AuditDetail) {
	subject := fmt.Sprint("version ", detail.Version)
	if detail.Run > 0 {
		subject += fmt.Sprint(", run ", detail.Run)
	}
	w.say("")
	w.say("%d. %s  %s: %s (%s)", entry.Seq, entry.At.Format(time.DateTime), entry.Actor, entry.Action, subject)
	if detail.Note != "" {
		w.say("   Note: %s", detail.Note)
	}
	if len(detail.Allow) > 0 {
		w.say("   They allowed it the withheld columns %s.", strings.Join(detail.Allow, ", "))
	}
	if detail.Stale {
		w.say("   They chose to go ahead even if the result was stale.")
	}
	if len(detail.LeaveOut) > 0 {
		w.say("   They chose to leave out valid records (%d).", len(detail.LeaveOut))
	}
	for _, part := range Describe(detail.Filing) {
		w.say("   %s", part)
	}
}

func (w *folderWriter) addRequest(ctx context.Context, detail model.AuditDetail) error {
	body, err := w.Request(ctx, detail.Version)
	if err != nil {
		return err
	}
	if messages.DigestOf(body) != detail.Filing.Request {
		return model.Conflict("the ledger's copy of the request of version %d has been changed", detail.Version)
	}
	var request messages.Call
	if err := json.Unmarshal(body, &request); err != nil {
		return err
	}
	labels := [][2]string{{"Name", request.Name}, {"Requester", request.Requester}, {"Purpose", request.Purpose}}
	if !request.Deadline.IsZero() {
		labels = append(labels, [2]string{"Deadline", request.Deadline.UTC().Format(time.DateTime)})
	}
	for _, name := range slices.Sorted(maps.Keys(request.Params)) {
		labels = append(labels, [2]string{"Parameter", name + " = " + request.Params[name]})
	}
	for _, label := range labels {
		if label[1] != "" {
			w.say("   %s: %s", label[0], label[1])
		}
	}
	if err := w.addBytes(requestPath(detail), body); err != nil {
		return err
	}
	return w.addBytes(sqlPath(detail), sqlOf(request.Pattern))
}

func (w *folderWriter) seal() error {
	// Not indented, since each detail must stay the text that was hashed.
	trail, err := json.Marshal(w.Audit)
	if err != nil {
		return err
	}
	if err := w.addBytes(trailName, trail); err != nil {
		return err
	}
	if err := w.addBytes(readmeName, []byte(w.readme.String())); err != nil {
		return err
	}
	index, _ := json.MarshalIndent(w.index, "", "  ") // Neither can fail to encode.
	signed := w.Signer.Sign(index)
	seal, _ := json.Marshal(signature{signed.Key, signed.Signature})
	if err := w.addBytes(indexName, index); err != nil {
		return err
	}
	return w.addBytes(signatureName, seal)
}

func (w *folderWriter) addBytes(path string, data []byte) error {
	return w.add(path, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

func (w *folderWriter) add(path string, write func(io.Writer) error) error {
	file, err := w.archive.CreateHeader(&zip.FileHeader{Name: path, Method: zip.Store, Modified: w.index.ExportedAt})
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := write(io.MultiWriter(file, sum)); err != nil {
		return err
	}
	w.index.Files = append(w.index.Files, IndexedFile{path, messages.Digest(hex.EncodeToString(sum.Sum(nil)))})
	return nil
}
