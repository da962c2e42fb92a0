-- The statements still needed for database $1 to exist, owned by role $2 with password verifier $3.
SELECT ARRAY(
    SELECT format('CREATE ROLE %I LOGIN CREATEROLE PASSWORD %L', $2::text, $3::text)
    WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = $2::text)
) || ARRAY(
    SELECT format('CREATE DATABASE %I OWNER %I TEMPLATE template0', $1::text, $2::text)
    WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = $1::text)
)
