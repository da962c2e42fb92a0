// Package examiner writes a filing's whole record as a folder, and checks such a folder offline.
//
// The trail decides what the folder must hold: it names each request, file and result by its digest.
// A signed index vouches for the trail, and for the few files that only make the rest easier to read.
package examiner

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/worker/model"
)

// schema keeps a signed index from passing for any other signed message.
const schema = "datacall.filing.v1"

// The files at the top of a folder.
const (
	indexName     = "index.json"
	signatureName = "signature.json"
	trailName     = "trail.json"
	readmeName    = "README.txt"
)

// Index lists a folder's files, but for itself and its signature.
type Index struct {
	Schema     string        `json:"schema"`
	Org        string        `json:"org"`
	ID         string        `json:"id"`
	ExportedBy string        `json:"exported_by"`
	ExportedAt time.Time     `json:"exported_at"`
	Files      []IndexedFile `json:"files"`
}

// IndexedFile is one file of a folder.
type IndexedFile struct {
	Path   string          `json:"path"`
	SHA256 messages.Digest `json:"sha256"`
}

type signature struct {
	Key       string `json:"key"`
	Signature string `json:"signature"`
}

// PlacedFile is a file that a trail names, with its path in the folder.
type PlacedFile struct {
	model.KeptFile
	Path string
}

// Files lists the files that a trail names.
func Files(audit *model.Audit) (files []PlacedFile) {
	for _, entry := range audit.Entries {
		files = append(files, filesOf(entry)...)
	}
	return files
}

func filesOf(entry model.AuditEntry) (files []PlacedFile) {
	detail := entry.Details()
	if detail.Filing == nil {
		return nil
	}
	for _, file := range detail.Filing.Files {
		folder := path.Join(runFolder(detail), "filed")
		switch file.Role {
		case model.RoleForm, model.RoleWorkbook:
			folder = path.Join(versionFolder(detail), "form")
		case model.RoleAttachment:
			folder = path.Join(versionFolder(detail), "attachments")
		case model.RoleReceipt:
			folder = path.Join(runFolder(detail), fmt.Sprint("receipt-", entry.Seq))
		}
		files = append(files, PlacedFile{file, path.Join(folder, portableName.Replace(file.Name))})
	}
	return files
}

// portableName escapes what Windows does not allow in a name.
var portableName = strings.NewReplacer("%", "%25", ":", "%3A", "*", "%2A", "?", "%3F", `"`, "%22", "<", "%3C", ">", "%3E", "|", "%7C")

func versionFolder(of model.AuditDetail) string { return fmt.Sprint("version-", of.Version) }
func runFolder(of model.AuditDetail) string     { return fmt.Sprint(versionFolder(of), "/run-", of.Run) }
func requestPath(of model.AuditDetail) string   { return versionFolder(of) + "/request.json" }
func sqlPath(of model.AuditDetail) string       { return versionFolder(of) + "/pattern.sql" }
func resultPath(of model.AuditDetail) string    { return runFolder(of) + "/result.zip" }

// sqlOf is a pattern's SQL, for reading.
func sqlOf(pattern *messages.Pattern) []byte {
	var text []byte
	for _, script := range pattern.Scripts() {
		text = fmt.Appendf(text, "-- %s\n%s\n", script.Name, strings.TrimRight(script.SQL, "\n"))
	}
	return text
}

// Describe says in words what an entry of a filing's trail adds.
func Describe(said *model.FilingEntry) (parts []string) {
	if said == nil {
		return nil
	}
	if said.Series != "" {
		parts = append(parts, fmt.Sprintf("by the series %s, for %s", said.Series, said.Period))
	}
	if said.Attestor != "" {
		parts = append(parts, "attested by "+said.Attestor)
	}
	if said.Reference != "" {
		parts = append(parts, "receipt "+said.Reference)
	}
	for _, file := range said.Files {
		parts = append(parts, fmt.Sprintf("%s has the SHA-256 %s", file.Name, file.SHA256))
	}
	return parts
}
