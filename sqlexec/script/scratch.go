package script

// scratchUse is how a statement treats the pattern's own objects.
type scratchUse struct {
	// table is the table or view that the statement creates or inserts into.
	table phrase
	// addition is the keywords to put in at the byte offset after.
	addition string
	after    int
}

// scratchUse lets a drop find nothing, since every run starts with no scratch
// objects, and makes plain tables unlogged, which keeps their rows out of the
// WAL, replicas and backups.
func (p phrase) scratchUse(kind Kind) scratchUse {
	object := p.object()
	switch {
	case p.at(0).is("drop"):
		if name := p.skip(object+1, "concurrently"); !p.at(name).is("if") || !p.at(name+1).is("exists") {
			return scratchUse{addition: " IF EXISTS ", after: p.at(name - 1).end()}
		}
	case kind == "CREATE TABLE", kind == "CREATE VIEW":
		name := object + 1
		if p.at(name).is("if") && p.at(name+1).is("not") {
			name += 3
		}
		return newTable(p.dottedName(name), p.at(0), object == 1 && kind == "CREATE TABLE" && !p.partitions())
	case kind == "INSERT":
		return scratchUse{table: p.dottedName(2)}
	case kind == Query:
		return p.selectInto()
	}
	return scratchUse{}
}

func (p phrase) selectInto() scratchUse {
	for i := range p.outermost() {
		switch {
		case !p[i].is("into") || p.at(i-1).is("as", "."):
		case p.at(i-1).is("insert", "merge"):
			return scratchUse{table: p.dottedName(i + 1)}
		default:
			name := p.skip(i+1, "global", "local", "temp", "temporary", "unlogged")
			return newTable(p.dottedName(p.skip(name, "table")), p[i], name == i+1)
		}
	}
	return scratchUse{}
}

func newTable(name phrase, keyword token, plain bool) scratchUse {
	if !plain || name.at(0).name() == "pg_temp" {
		return scratchUse{table: name}
	}
	return scratchUse{table: name, addition: " UNLOGGED ", after: keyword.end()}
}

// partitions reports a partitioned table, which Postgres 18 refuses to make unlogged.
func (p phrase) partitions() bool {
	for i := range p.outermost() {
		if p[i].is("partition") && p.at(i+1).is("by") {
			return true
		}
	}
	return false
}
