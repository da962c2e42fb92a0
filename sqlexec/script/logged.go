package script

// loggedTables names the scratch tables that must stay logged, because the foreign key of a logged table cannot
// point at an unlogged one. A table is logged if it is partitioned, or is made in a function or DO block. In a
// pattern that has such a table, all that any foreign key points at stay logged, which also covers chains of keys.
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
