package edits

import (
	"fmt"
	"strings"

	"github.com/datacall/datacall/sqlexec/yamlfile"
)

const maxTables = 200

// Parse reads a carrier's file of definitions. Whether they fit their tables is for the database to say.
func Parse(text string) ([]Table, error) {
	var file struct {
		Tables []Table `yaml:"tables"`
	}
	if err := yamlfile.Decode(text, &file); err != nil {
		return nil, err
	}
	if len(file.Tables) == 0 || len(file.Tables) > maxTables {
		return nil, fmt.Errorf("the file must list from 1 to %d tables under `tables`", maxTables)
	}
	seen := map[string]bool{}
	for i, table := range file.Tables {
		if table.Name == "" || strings.ContainsRune(table.Name, 0) {
			return nil, fmt.Errorf("entry %d of tables needs a `table`", i+1)
		}
		if seen[table.Name] {
			return nil, fmt.Errorf("%s is listed twice: give all its edits together", table.Name)
		}
		seen[table.Name] = true
		if table.Subject != nil || table.SubjectFrom != nil || table.NoSubject {
			return nil, fmt.Errorf("%s: name its subject with `datacall expose %[1]s --subject COLUMN`", table.Name)
		}
		if err := table.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", table.Name, err)
		}
	}
	return file.Tables, nil
}
