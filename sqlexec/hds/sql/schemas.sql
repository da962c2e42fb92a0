CREATE SCHEMA IF NOT EXISTS {{ident .Base}};
CREATE SCHEMA IF NOT EXISTS {{ident .Patterns}};
CREATE SCHEMA IF NOT EXISTS {{ident .Ledger}};

-- The worker creates and owns the ledger's tables, and loads those of the base schema.
GRANT USAGE, CREATE ON SCHEMA {{ident .Ledger}}, {{ident .Base}} TO {{ident .Worker.Name}};
GRANT USAGE ON SCHEMA {{ident .Patterns}} TO {{ident .Worker.Name}};
ALTER DEFAULT PRIVILEGES IN SCHEMA {{ident .Base}} GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {{ident .Worker.Name}};
ALTER DEFAULT PRIVILEGES IN SCHEMA {{ident .Base}} GRANT USAGE, SELECT, UPDATE ON SEQUENCES TO {{ident .Worker.Name}};

GRANT USAGE ON SCHEMA {{ident .Base}} TO {{ident .Pattern.Name}};
GRANT USAGE, CREATE ON SCHEMA {{ident .Patterns}} TO {{ident .Pattern.Name}}, {{ident .Rehearsal.Name}};
