package examiner

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/saved"
	"github.com/datacall/datacall/sqlexec/yamlfile"
	"github.com/datacall/datacall/worker/ledger"
	"github.com/datacall/datacall/worker/model"
)

// maxJSONBytes bounds the files that are read into memory.
const maxJSONBytes = 64 << 20

// litter is what file managers leave in a folder that has only been looked at.
var litter = []string{".DS_Store", "Thumbs.db", "desktop.ini"}

// Verification is what a folder was found to prove.
type Verification struct {
	Verified   bool      `json:"verified"`
	Org        string    `json:"org"`
	ID         string    `json:"id"`
	Key        string    `json:"key"`
	KeyChecked bool      `json:"key_checked"`
	ExportedAt time.Time `json:"exported_at"`
	// Head is the trail's last hash.
	Head  string     `json:"head"`
	Filed []FiledRun `json:"filed"`
}

// FiledRun is one run that a folder shows to have been filed.
type FiledRun struct {
	model.Target
	ApprovedBy string          `json:"approved_by"`
	FiledBy    string          `json:"filed_by"`
	FiledAt    time.Time       `json:"filed_at"`
	Attestor   string          `json:"attestor"`
	Path       string          `json:"path"`
	SHA256     messages.Digest `json:"sha256"`
	messages.Omissions
	Receipts []string `json:"receipts"`
	// Replaced says that a later run was filed in its place, and Withdrawn that it was withheld.
	Replaced  bool `json:"replaced"`
	Withdrawn bool `json:"withdrawn"`
}

type verifier struct {
	dir string
	// digests has every file in the folder.
	digests map[string]messages.Digest
	// approvals has each version's approval digest, and approvers who gave it.
	approvals map[int]messages.Digest
	approvers map[int]string
	found     Verification
}

// Verify checks a folder. With an empty trustedKey it shows only that the folder is whole, and not who made it.
func Verify(ctx context.Context, dir, trustedKey string) (*Verification, error) {
	if _, err := os.Stat(filepath.Join(dir, indexName)); err != nil {
		return nil, fmt.Errorf("%s is not a folder from `datacall calls export`: %w", dir, err)
	}
	v := &verifier{dir: dir, digests: map[string]messages.Digest{}, approvals: map[int]messages.Digest{}, approvers: map[int]string{}}
	v.found = Verification{Verified: true, KeyChecked: trustedKey != "", Filed: []FiledRun{}}
	if err := v.verify(ctx, trustedKey); err != nil {
		return nil, fmt.Errorf("the folder failed verification: %w", err)
	}
	return &v.found, nil
}

func (v *verifier) verify(ctx context.Context, trustedKey string) error {
	if err := fs.WalkDir(os.DirFS(v.dir), ".", v.hash); err != nil {
		return err
	}
	index, err := v.openIndex(trustedKey)
	if err != nil {
		return err
	}
	if err := v.checkIndex(index); err != nil {
		return err
	}
	audit, err := v.openTrail()
	if err != nil {
		return err
	}
	for _, entry := range audit.Entries {
		if err := v.follow(ctx, entry); err != nil {
			return fmt.Errorf("entry %d of the trail: %w", entry.Seq, err)
		}
	}
	return nil
}

// hash refuses links and devices before anything is read from them.
func (v *verifier) hash(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	if !entry.Type().IsRegular() {
		return fmt.Errorf("%s is not a plain file", path)
	}
	file, err := os.Open(filepath.Join(v.dir, path))
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	v.digests[path] = messages.Digest(hex.EncodeToString(sum.Sum(nil)))
	return err
}

func (v *verifier) expect(path string, digest messages.Digest) error {
	found, exists := v.digests[path]
	if !exists {
		return fmt.Errorf("%.300s is missing", path)
	}
	if found != digest {
		return fmt.Errorf("%s has been changed", path)
	}
	return nil
}

// readJSON also returns the file's bytes.
func readJSON[T any](v *verifier, path string, into *T) ([]byte, error) {
	data, err := yamlfile.ReadFile(filepath.Join(v.dir, path), maxJSONBytes)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

func (v *verifier) openIndex(trustedKey string) (*Index, error) {
	var seal signature
	var index Index
	_, sealErr := readJSON(v, signatureName, &seal)
	signed, indexErr := readJSON(v, indexName, &index)
	if err := errors.Join(sealErr, indexErr); err != nil {
		return nil, err
	}
	if trustedKey != "" && seal.Key != trustedKey {
		return nil, fmt.Errorf("it is signed by %.60q, and the carrier's key is %s", seal.Key, trustedKey)
	}
	signer, keyErr := nkeys.FromPublicKey(seal.Key)
	decoded, decodeErr := base64.StdEncoding.DecodeString(seal.Signature)
	if keyErr != nil || decodeErr != nil || signer.Verify(signed, decoded) != nil {
		return nil, fmt.Errorf("the signature of %s does not match", indexName)
	}
	if index.Schema != schema {
		return nil, fmt.Errorf("its schema is %.60q, and this datacall knows only %s", index.Schema, schema)
	}
	v.found.Key, v.found.ExportedAt = seal.Key, index.ExportedAt
	v.found.Org, v.found.ID = index.Org, index.ID
	return &index, nil
}

func (v *verifier) checkIndex(index *Index) error {
	listed := map[string]bool{indexName: true, signatureName: true}
	for _, file := range index.Files {
		if err := v.expect(file.Path, file.SHA256); err != nil {
			return err
		}
		listed[file.Path] = true
	}
	for path := range v.digests {
		if !listed[path] && !slices.Contains(litter, filepath.Base(path)) {
			return fmt.Errorf("%s was not exported with it", path)
		}
	}
	return nil
}

func (v *verifier) openTrail() (*model.Audit, error) {
	audit := new(model.Audit)
	if _, err := readJSON(v, trailName, audit); err != nil {
		return nil, err
	}
	trail := ledger.Trail{Subject: "call/filing." + v.found.ID, Length: len(audit.Entries), Head: audit.Head}
	var entries []ledger.Entry
	for _, e := range audit.Entries {
		entries = append(entries, ledger.Entry{
			Subject: trail.Subject, Seq: e.Seq, At: e.At, Actor: e.Actor, Action: e.Action, Detail: string(e.Detail), Hash: e.Hash,
		})
	}
	if err := trail.Verify(entries); err != nil {
		return nil, fmt.Errorf("%s: %w", trailName, err)
	}
	v.found.Head = audit.Head
	return audit, nil
}

// follow checks what one entry of the trail names.
func (v *verifier) follow(ctx context.Context, entry model.AuditEntry) error {
	detail := entry.Details()
	for _, file := range filesOf(entry) {
		if err := v.expect(file.Path, file.SHA256); err != nil {
			return err
		}
	}
	filed := v.filedRun(detail)
	switch action := messages.Action(entry.Action); {
	case action == model.EntryOpen && detail.Filing != nil:
		return v.checkRequest(detail)
	case action == messages.ActionApprove && detail.Approval == v.approvals[detail.Version]:
		v.approvers[detail.Version] = entry.Actor
	case action == messages.ActionSend:
		return v.checkFiled(ctx, entry)
	case filed == nil:
	case action == messages.ActionWithhold:
		filed.Withdrawn = true
	case detail.Filing != nil:
		filed.Receipts = append(filed.Receipts, detail.Filing.Reference)
	}
	return nil
}

func (v *verifier) filedRun(detail model.AuditDetail) *FiledRun {
	for i, run := range v.found.Filed {
		if run.Version == detail.Version && run.Run == detail.Run {
			return &v.found.Filed[i]
		}
	}
	return nil
}

func (v *verifier) checkRequest(detail model.AuditDetail) error {
	if err := v.expect(requestPath(detail), detail.Filing.Request); err != nil {
		return err
	}
	var request messages.Call
	if _, err := readJSON(v, requestPath(detail), &request); err != nil {
		return err
	}
	if request.Pattern == nil || request.ApprovalDigest() != detail.Approval {
		return fmt.Errorf("%s does not have the pattern and parameters that the trail names", requestPath(detail))
	}
	v.approvals[detail.Version] = detail.Approval
	return v.expect(sqlPath(detail), messages.DigestOf(sqlOf(request.Pattern)))
}

// checkFiled ties a filed run's rows to the trail, and to the SQL that was approved.
func (v *verifier) checkFiled(ctx context.Context, entry model.AuditEntry) error {
	detail, files := entry.Details(), filesOf(entry)
	approver := v.approvers[detail.Version]
	if approver == "" || len(files) == 0 {
		return errors.New("it files a run that has no approval, or no file")
	}
	result, err := saved.Open(filepath.Join(v.dir, resultPath(detail)))
	if err != nil {
		return err
	}
	defer result.Close()
	manifest, err := result.Signed.Open(v.found.Key)
	if err != nil {
		return err
	}
	if messages.DigestOf(result.Signed.Body) != detail.Result || manifest.Approval != v.approvals[detail.Version] {
		return fmt.Errorf("%s is not the result that was filed, of the SQL that was approved", resultPath(detail))
	}
	for i := range v.found.Filed {
		v.found.Filed[i].Replaced = true
	}
	v.found.Filed = append(v.found.Filed, FiledRun{
		Target:     model.Target{Version: detail.Version, Run: detail.Run},
		ApprovedBy: approver, FiledBy: entry.Actor, FiledAt: entry.At, Attestor: detail.Filing.Attestor,
		Path: files[0].Path, SHA256: files[0].SHA256, Omissions: manifest.Omissions, Receipts: []string{},
	})
	return manifest.Result(result.Page).Verify(ctx)
}
