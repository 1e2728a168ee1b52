"""Small databases in the shapes that real ones have. Each script runs on SQLite and PostgreSQL."""

# The tables and columns of the Chinook sample database, with the few rows that the guide shows.
MUSIC = """
CREATE TABLE "Artist" ("ArtistId" integer PRIMARY KEY, "Name" varchar(120));
CREATE TABLE "Album" ("AlbumId" integer PRIMARY KEY, "Title" varchar(160), "ArtistId" integer REFERENCES "Artist");
CREATE TABLE "Genre" ("GenreId" integer PRIMARY KEY, "Name" varchar(120));
CREATE TABLE "MediaType" ("MediaTypeId" integer PRIMARY KEY, "Name" varchar(120));
CREATE TABLE "Track" ("TrackId" integer PRIMARY KEY, "Name" varchar(200), "AlbumId" integer REFERENCES "Album",
    "MediaTypeId" integer REFERENCES "MediaType", "GenreId" integer REFERENCES "Genre", "Composer" varchar(220),
    "Milliseconds" integer, "Bytes" integer, "UnitPrice" numeric(10, 2));
CREATE TABLE "Playlist" ("PlaylistId" integer PRIMARY KEY, "Name" varchar(120));
CREATE TABLE "PlaylistTrack" ("PlaylistId" integer REFERENCES "Playlist", "TrackId" integer REFERENCES "Track",
    PRIMARY KEY ("PlaylistId", "TrackId"));
CREATE TABLE "Employee" ("EmployeeId" integer PRIMARY KEY, "LastName" varchar(20), "FirstName" varchar(20),
    "Title" varchar(30), "ReportsTo" integer REFERENCES "Employee", "BirthDate" timestamp, "Phone" varchar(24),
    "Fax" varchar(24), "Email" varchar(60));
CREATE TABLE "Customer" ("CustomerId" integer PRIMARY KEY, "FirstName" varchar(40), "LastName" varchar(20),
    "Company" varchar(80), "Phone" varchar(24), "Fax" varchar(24), "Email" varchar(60),
    "SupportRepId" integer REFERENCES "Employee");
CREATE TABLE "Invoice" ("InvoiceId" integer PRIMARY KEY, "CustomerId" integer REFERENCES "Customer",
    "InvoiceDate" timestamp, "BillingAddress" varchar(70), "BillingCity" varchar(40), "BillingState" varchar(40),
    "BillingCountry" varchar(40), "BillingPostalCode" varchar(10), "Total" numeric(10, 2));
CREATE TABLE "InvoiceLine" ("InvoiceLineId" integer PRIMARY KEY, "InvoiceId" integer REFERENCES "Invoice",
    "TrackId" integer REFERENCES "Track", "UnitPrice" numeric(10, 2), "Quantity" integer);
INSERT INTO "Artist" VALUES (1, 'AC/DC'), (2, 'Accept');
INSERT INTO "Album" VALUES (4, 'Let There Be Rock', 1), (2, 'Balls to the Wall', 2);
INSERT INTO "Genre" VALUES (1, 'Rock');
INSERT INTO "MediaType" VALUES (1, 'MP3');
INSERT INTO "Track" ("TrackId", "Name", "AlbumId", "MediaTypeId", "GenreId") VALUES (2, 'Balls to the Wall', 2, 1, 1),
    (22, 'Whole Lotta Rosie', 4, 1, 1), (18, 'Bad Boy Boogie', 4, 1, 1), (15, 'Go Down', 4, 1, 1),
    (2003, 'Smells Like Teen Spirit', NULL, 1, 1);
INSERT INTO "Playlist" VALUES (16, 'Grunge'), (1, 'Music');
INSERT INTO "PlaylistTrack" VALUES (16, 2003), (1, 2003), (1, 2), (1, 22);
INSERT INTO "Employee" ("EmployeeId", "LastName", "FirstName", "Title") VALUES
    (3, 'Peacock', 'Jane', 'Agent'), (4, 'Rep', 'Two', 'Agent');
INSERT INTO "Customer" ("CustomerId", "FirstName", "LastName", "Email", "SupportRepId") VALUES
    (1, 'First', 'Buyer', 'first@example.com', 3), (2, 'Second', 'Buyer', 'second@example.com', 4);
INSERT INTO "Invoice" ("InvoiceId", "CustomerId", "InvoiceDate", "BillingAddress") VALUES
    (1, 2, '2021-01-01 00:00:00', '1 Main Street'), (98, 1, '2022-03-11 00:00:00', '2 Main Street');
INSERT INTO "InvoiceLine" VALUES (1, 1, 2, 0.99, 1), (2, 98, 15, 0.99, 1);
"""

# Long chains, two paths to one table, a cycle, two keys to one table, and a table without keys.
RENTALS = """
CREATE TABLE country (country_id integer PRIMARY KEY, country text, last_update timestamp);
CREATE TABLE city (city_id integer PRIMARY KEY, city text, country_id integer REFERENCES country);
CREATE TABLE address (address_id integer PRIMARY KEY, address text, district text, phone text,
    city_id integer REFERENCES city);
CREATE TABLE store (store_id integer PRIMARY KEY, address_id integer REFERENCES address, last_update timestamp);
CREATE TABLE staff (staff_id integer PRIMARY KEY, first_name text, last_name text, username text, password text,
    store_id integer REFERENCES store);
ALTER TABLE store ADD manager_staff_id integer REFERENCES staff;
CREATE TABLE customer (customer_id integer PRIMARY KEY, first_name text, last_name text, email text,
    store_id integer REFERENCES store, address_id integer REFERENCES address);
CREATE TABLE language (language_id integer PRIMARY KEY, name text);
CREATE TABLE category (category_id integer PRIMARY KEY, name text);
CREATE TABLE film (film_id integer PRIMARY KEY, description text, title text,
    language_id integer REFERENCES language, original_language_id integer REFERENCES language);
CREATE TABLE film_category (film_id integer REFERENCES film, category_id integer REFERENCES category,
    last_update timestamp, PRIMARY KEY (film_id, category_id));
CREATE TABLE inventory (inventory_id integer PRIMARY KEY, film_id integer REFERENCES film,
    store_id integer REFERENCES store);
CREATE TABLE rental (rental_id integer PRIMARY KEY, rental_date timestamp, inventory_id integer REFERENCES inventory,
    customer_id integer REFERENCES customer, staff_id integer REFERENCES staff);
CREATE TABLE payment (payment_id integer PRIMARY KEY, customer_id integer, amount numeric, payment_date date);
CREATE TABLE delivery (id integer PRIMARY KEY, code text, origin_id integer REFERENCES city,
    destination_id integer REFERENCES city);
CREATE VIEW customer_list AS SELECT c.customer_id AS id, c.first_name || ' ' || c.last_name AS name, a.phone AS label
    FROM customer c JOIN address a ON a.address_id = c.address_id;
INSERT INTO country VALUES (1, 'Canada', NULL), (2, 'Italy', NULL);
INSERT INTO city VALUES (1, 'Halifax', 1), (2, 'Rome', 2);
INSERT INTO address VALUES (1, '1 Pier Road', 'East', '555', 1), (2, '2 Via Appia', 'South', '556', 2);
INSERT INTO store VALUES (1, 1, NULL, NULL);
INSERT INTO staff VALUES (1, 'Only', 'Clerk', 'clerk', 'x', 1);
INSERT INTO customer VALUES (1, 'Near', 'Buyer', NULL, 1, 1), (2, 'Far', 'Buyer', NULL, 1, 2);
INSERT INTO language VALUES (1, 'English'), (2, 'Italian');
INSERT INTO category VALUES (1, 'Drama'), (2, 'Comedy');
INSERT INTO film VALUES (1, 'Long', 'Sad Film', 1, 2), (2, 'Short', 'Glad Film', 2, 1);
INSERT INTO film_category VALUES (1, 1, NULL), (2, 2, NULL);
INSERT INTO inventory VALUES (1, 1, 1);
INSERT INTO rental VALUES (1, '2020-01-01 10:00:00', 1, 2, 1);
INSERT INTO payment VALUES (1, 1, 2, '2020-01-02'), (2, 2, 2, '2020-01-03');
INSERT INTO delivery VALUES (1, 'OUT', 1, 2), (2, 'BACK', 2, 1);
"""

# As web frameworks make them: bookkeeping, secrets, join tables with an id, and a team on each row.
WEB_APP = """
CREATE TABLE django_migrations (id integer PRIMARY KEY, app text, name text);
CREATE TABLE django_session (session_key text PRIMARY KEY, session_data text, expire_date timestamp);
CREATE TABLE auth_user (id integer PRIMARY KEY, password text, username text, first_name text, last_name text, email text);
CREATE TABLE auth_group (id integer PRIMARY KEY, name text);
CREATE TABLE auth_user_groups (id integer PRIMARY KEY, user_id integer REFERENCES auth_user,
    group_id integer REFERENCES auth_group, UNIQUE (user_id, group_id));
CREATE TABLE authtoken_token (key text PRIMARY KEY, user_id integer REFERENCES auth_user);
CREATE TABLE followers (follower_id integer REFERENCES auth_user, followed_id integer REFERENCES auth_user,
    PRIMARY KEY (follower_id, followed_id));
CREATE TABLE invitations (id integer PRIMARY KEY, recipient text, homephone text);
CREATE TABLE teams (id integer PRIMARY KEY, name text, slug text UNIQUE);
CREATE TABLE projects (id integer PRIMARY KEY, name text, team_id integer REFERENCES teams);
CREATE TABLE tasks (id integer PRIMARY KEY, subject text, team_id integer REFERENCES teams,
    project_id integer REFERENCES projects, created_by integer REFERENCES auth_user);
CREATE TABLE copies (id integer PRIMARY KEY, name text, team_slug text REFERENCES teams (slug));
CREATE TABLE drafts (id integer PRIMARY KEY, name text);
CREATE VIEW logins (who, name) AS SELECT username AS "from", coalesce(password, '') FROM auth_user;
CREATE VIEW accounts AS SELECT name AS title, who AS nickname FROM logins;
INSERT INTO django_migrations VALUES (1, 'auth', 'initial');
INSERT INTO django_session VALUES ('hidden', 'hidden', NULL);
INSERT INTO auth_user VALUES (1, 'hidden', 'root', '', '', 'hidden@example.com'), (2, 'hidden', 'guest', '', '', NULL);
INSERT INTO auth_group VALUES (1, 'Admins');
INSERT INTO auth_user_groups VALUES (1, 1, 1);
INSERT INTO authtoken_token VALUES ('hidden', 1);
INSERT INTO followers VALUES (1, 2);
INSERT INTO invitations VALUES (1, 'hidden@example.com', 'hidden');
INSERT INTO teams VALUES (1, 'Red', 'r'), (2, 'Blue', 'b');
INSERT INTO projects VALUES (1, 'Bridge', 1), (2, 'Tunnel', 2);
INSERT INTO tasks VALUES (1, 'Paint', 1, 1, 1), (2, 'Dig', 2, 2, 2), (3, 'Dream', 2, NULL, 1);
INSERT INTO copies VALUES (1, 'Carbon', 'r'), (2, 'Photo', 'b');
"""
