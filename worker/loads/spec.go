package loads

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"

	"github.com/datacall/datacall/sqlexec/yamlfile"

	"github.com/jackc/pgx/v5"

	"github.com/datacall/datacall/sqlexec/bulk"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
	"github.com/datacall/datacall/worker/loads/mapping"
	"github.com/datacall/datacall/worker/model"
)

// Spec describes a run to be made.
type Spec struct {
	// Report has the run's Action, By, Source, and Feed and FeedVersion if it has them.
	// The rows of a feed's run are journaled as that feed's, and the run can be undone.
	Report model.LoadRun
	File   FolderFile

	Mapping   *mapping.Mapping
	Values    pgvalue.ValueOptions
	Arguments map[string]string
	// Open opens the source, whose header has some of the expected names.
	Open func(ctx context.Context, expected []string) (*tabular.Reader, error)
	// Confirm, if set, is asked before a run deletes rows. What it doubts holds the run.
	Confirm func(ctx context.Context) (doubt string)
	// Shape gives the plan's targets their modes, and whatever else the mapping does not say.
	Shape func(plan *bulk.Plan) error

	Options model.RunOptions
	Guard   Guard

	// body, if set, is closed to break off a read that waits.
	body io.Closer
	// hashed is nil for a source that is no file.
	hashed *HashedFile
}

// ReadFile makes a file the source. If the run is stopped, a body that can be closed is.
func (s *Spec) ReadFile(file model.Upload, options FileOptions) {
	s.body, _ = file.Body.(io.Closer)
	if file.Body != nil {
		s.hashed = NewHashedFile(file.Body)
		file.Body = s.hashed
	}
	s.Open = options.Opener(file)
}

// Rehearse refuses a spec that no source could make work, and runs nothing. A layout, if there is one, tells the source's columns.
func (s *Service) Rehearse(ctx context.Context, conn *pgx.Conn, spec Spec, layout *tabular.Layout) error {
	bound, err := spec.Mapping.Bind(ctx, conn, s.config.Schemas)
	if err != nil {
		return err
	}
	setting := mapping.Setting{CheckOnly: true, Values: spec.Values, Expressions: s.config.Expressions, RowFilters: s.config.RowFilters}
	if layout != nil {
		setting.Reader, err = tabular.NewReader(layout.Columns(), bound.Expected(), nil)
		if err != nil {
			return model.Invalid("layout: %v", err)
		}
	}
	program, err := bound.Compile(ctx, setting)
	if err != nil {
		return err
	}
	defer program.Close()
	plan := bulk.Plan{Targets: program.Targets, RowFilters: s.config.RowFilters}
	if err := spec.Shape(&plan); err != nil {
		return err
	}
	return plan.Check()
}

// FileOptions say how a file is laid out, and how its values are spelled.
type FileOptions struct {
	tabular.ReadOptions  `yaml:",inline"`
	pgvalue.ValueOptions `yaml:",inline"`
}

// Check refuses a wrong option.
func (o FileOptions) Check() error {
	return cmp.Or(o.ReadOptions.Validate(), o.ValueOptions.Validate())
}

// Opener is the [Spec.Open] of a file.
func (o FileOptions) Opener(file model.Upload) func(context.Context, []string) (*tabular.Reader, error) {
	return func(_ context.Context, expected []string) (*tabular.Reader, error) {
		if file.Body == nil {
			return nil, model.Invalid("the request has no file")
		}
		return tabular.Open(file.Body, file.Name, expected, o.ReadOptions)
	}
}

// ParseFileOptions reads them from YAML or JSON, over what they are in base.
func ParseFileOptions(text string, base FileOptions) (FileOptions, error) {
	if err := cmp.Or(yamlfile.Decode(text, &base), base.Check()); err != nil {
		return base, model.Invalid("file settings: %v", err)
	}
	return base, nil
}

// HashedFile works out a file's SHA-256 while it is read.
type HashedFile struct {
	body io.Reader
	hash hash.Hash
	// ended is set once body has returned io.EOF, after which it is not asked again.
	ended bool
}

// NewHashedFile reads from body.
func NewHashedFile(body io.Reader) *HashedFile { return &HashedFile{body: body, hash: sha256.New()} }

func (f *HashedFile) Read(p []byte) (int, error) {
	if f.ended {
		return 0, io.EOF
	}
	n, err := f.body.Read(p)
	f.hash.Write(p[:n])
	f.ended = err == io.EOF
	return n, err
}

// Sum is of the whole file, so it first reads whatever follows the last record. It is empty for a source that is no file.
func (f *HashedFile) Sum() (string, error) {
	if f == nil {
		return "", nil
	}
	_, err := io.Copy(io.Discard, f)
	return hex.EncodeToString(f.hash.Sum(nil)), err
}
