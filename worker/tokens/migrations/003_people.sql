-- +goose Up

-- The session of someone whom the identity provider signed in has a name and a role in place of a token.
ALTER TABLE sessions
    ALTER token DROP NOT NULL,
    ADD person      text,
    ADD person_role text,
    ADD CHECK ((token IS NULL) = (person IS NOT NULL AND person_role IS NOT NULL));
