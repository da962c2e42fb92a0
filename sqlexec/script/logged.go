package script

// loggedTables names the scratch tables that must not be made unlogged.
//
// A logged table's foreign key cannot point at an unlogged table. A scratch table stays logged if it is partitioned,
// or is made in a function or DO block. When a pattern has such a table, every table that any foreign key points at
// stays logged too, so that a chain of keys is covered.
func loggedTables(sources []source, site Site) map[string]bool {
	referenced, anyLogged := map[string]bool{}, false
	for _, source := range sources {
		for statement := range source.statements(site) {
			code := statement.code(statement.Text)
			anyLogged = anyLogged || statement.Kind == "CREATE TABLE" && code.partitions()
			for i, t := range code {
				anyLogged = anyLogged || i > 0 && t.is("create") && code.at(i+1).is("table")
				if t.is("references") {
					name, _ := code.nameAt(i + 1)
					referenced[name.Object] = true
				}
			}
		}
	}
	if !anyLogged {
		return nil
	}
	return referenced
}
