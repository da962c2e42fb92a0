-- One row for each person, with only what never changes about them.
CREATE TABLE openidl_base.member (
    member_no  text PRIMARY KEY,
    birth_date date,
    tax_id     text UNIQUE
);

-- What each administrator said of a person, from a date until its next row.
CREATE TABLE openidl_base.member_history (
    member_no     text REFERENCES openidl_base.member,
    administrator text,
    valid_from    date,
    last_name     text NOT NULL,
    first_name    text,
    plan_code     text,
    status        text NOT NULL,
    PRIMARY KEY (member_no, administrator, valid_from)
);
