package messages

// Store is what a carrier tells the node that patterns can use. It has names and types, and never a size or a value.
type Store struct {
	HDSVersion string      `json:"hds_version"`
	Packs      []StorePack `json:"packs"`
	// Tables are the exposed tables and views that belong to no pack.
	Tables []StoreTable `json:"tables"`
	// OwnListed is true if the carrier lists its own packs, tables and columns. Otherwise there are only those that ship.
	OwnListed bool `json:"own_listed"`
}

// StorePack is an installed pack, with those of its tables that are exposed.
type StorePack struct {
	Name    string       `json:"name"`
	Version string       `json:"version"`
	Tables  []StoreTable `json:"tables"`
	Rules   []StoreRule  `json:"rules"`
}

// StoreTable has the columns that patterns may read.
type StoreTable struct {
	Name    string   `json:"name"`
	Columns []Column `json:"columns"`
}

// StoreRule is a function that patterns may call.
type StoreRule struct {
	Function  string `json:"function"`
	Signature string `json:"signature"`
	Wording   string `json:"wording"`
}
