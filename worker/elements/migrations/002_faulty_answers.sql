-- +goose Up

-- A recipient's latest file, if it had no good value. Its row goes when an answer is stored.
CREATE TABLE element_faulty_answers (
    request   text,
    recipient text,
    answer    jsonb NOT NULL,
    rejects   json  NOT NULL,
    PRIMARY KEY (request, recipient)
);
