package script

import "slices"

// Outline is what can be done with a statement without running or planning a query, or any code.
// The zero Outline is that of a statement that makes no object, and can be passed over.
type Outline struct {
	// Query is the query or change of rows that the statement is or holds, for Postgres to parse.
	Query string
	// Create makes the statement's object, with no rows.
	Create string
	// View is the name of the view that Create makes, if it does.
	View string
	// Names are all the names in the statement, with repeats.
	Names []string
	// Opaque means that the statement may make or change objects, and cannot do so without running code.
	Opaque bool
}

// Outline needs a statement from [Compile].
func (s Statement) Outline() Outline {
	words := appendCode(nil, s.SQL, 0, 0)
	outline := s.outline(words)
	for _, t := range words {
		if t.isName() {
			outline.Names = append(outline.Names, t.name())
		}
	}
	return outline
}

func (s Statement) outline(words phrase) Outline {
	switch verb := words.at(0); {
	case len(words) == 0:
		return Outline{}
	case s.Kind == Query:
		return s.outlineQuery(words)
	case verb.is("insert", "update", "delete", "merge"):
		return Outline{Query: s.SQL}
	case verb.is("create"):
		return s.outlineCreate(words)
	case verb.is("drop"), verb.is("set", "reset") && words.at(words.skip(1, "local", "session")).is("search_path", "schema"):
		return Outline{Create: s.SQL}
	}
	return Outline{Opaque: words[0].is("do", "call", "alter")}
}

// outlineQuery turns SELECT INTO into the CREATE TABLE that it stands for.
func (s Statement) outlineQuery(words phrase) Outline {
	for i := range words.outermost() {
		if !words[i].is("into") || words.at(i-1).is("as", ".", "insert", "merge") {
			continue
		}
		start := words.skip(i+1, "global", "local", "temp", "temporary", "unlogged")
		name := words.dottedName(words.skip(start, "table"))
		if name == nil {
			break
		}
		persistence := s.SQL[words[i].end():words[start].start]
		query := s.SQL[:words[i].start] + s.SQL[name[len(name)-1].end():]
		return Outline{Query: query, Create: "CREATE " + persistence + " TABLE " + name.String() + " AS " + query + withNoData}
	}
	return Outline{Query: s.SQL}
}

const withNoData = " WITH NO DATA"

func (s Statement) outlineCreate(words phrase) Outline {
	object := words.object()
	switch {
	case words.at(object).is("index", "statistics"):
		return Outline{}
	case words.at(object).is("table", "view"):
		return s.outlineRelation(words, object)
	case words.at(object).is("domain") && words.has("check"):
		// Parsing a literal of an array of the domain would run the check.
		return Outline{Opaque: true}
	}
	return Outline{Create: s.SQL}
}

func (s Statement) outlineRelation(words phrase, object int) Outline {
	as := words.firstOutermost("as")
	if as < 0 || as == len(words)-1 {
		if words.evaluatesOnCreation() {
			return Outline{Opaque: true}
		}
		return Outline{Create: s.SQL}
	}
	end := len(s.SQL)
	if ending := words.closingWith(); ending > as+1 {
		end = words[ending].start
	}
	query := s.SQL[words[as+1].start:end]
	if words[object].is("table") || words.at(object-1).is("materialized") {
		return Outline{Query: query, Create: s.SQL[:end] + withNoData}
	}
	if words[:object].has("recursive") {
		// Its query names the view, and means nothing apart from it.
		query = "SELECT * FROM " + words.dottedName(object+1).String()
	}
	name, _ := words.nameAt(object + 1)
	return Outline{Query: query, Create: s.SQL, View: name.Object}
}

// evaluatesOnCreation reports a table with expressions that Postgres simplifies as it makes it, by calling their functions.
func (p phrase) evaluatesOnCreation() bool {
	for i, t := range p {
		isGenerated := t.is("always") && p.at(i+1).is("as") && p.at(i+2).is("(")
		if isGenerated || t.is("partition", "exclude") {
			return true
		}
	}
	return false
}

// closingWith returns the position of a final WITH DATA, WITH NO DATA or WITH CHECK OPTION, or -1.
func (p phrase) closingWith() int {
	last := len(p) - 1
	if !p.at(last).is("data", "option") {
		return -1
	}
	i := last - 1
	for p.at(i).is("no", "check", "local", "cascaded") {
		i--
	}
	if !p.at(i).is("with") {
		return -1
	}
	return i
}

func (p phrase) firstOutermost(keyword string) int {
	for i := range p.outermost() {
		if p[i].is(keyword) {
			return i
		}
	}
	return -1
}

func (p phrase) has(keyword string) bool {
	return slices.ContainsFunc(p, func(t token) bool { return t.is(keyword) })
}

// SetsLogged reports an ALTER … SET LOGGED, also in the body of a routine or a DO block.
func (s Statement) SetsLogged() bool {
	code := s.code(s.Text)
	for i, t := range code {
		// UPDATE … SET logged = … assigns a column.
		if t.is("set") && code.at(i+1).is("logged") && !code.at(i+2).is("=", ".", "[") {
			return true
		}
	}
	return false
}
