# The project that `typeahead demo` writes, with geo.db beside it.
# Places from GeoNames (https://www.geonames.org), CC BY 4.0.
server:
  name: travel
  lookup_tool: true
  form_tool: true
  index_dir: .index

databases:
  geo: sqlite:///geo.db

sources:
  season:
    values: [spring, summer, autumn, winter]
  continent:
    table: continents
    value: code
    title: name
    show_title: true  # most clients show nothing but the suggested string
    unique: true
  country:
    table: countries
    value: code
    title: name
    show_title: true
    rank: population
    unique: true
    depends_on: {continent: continent_code}
  city:
    query: |
      SELECT cities.name, city_names.name AS alias, country_code, population
      FROM cities LEFT JOIN city_names ON city_id = cities.id
    value: name
    aliases: [alias]
    rank: population
    depends_on: {country: country_code}  # while that is blank, the continent still narrows
    index: {refresh: 1d}  # the other tables have no index, and are asked live
  city_id:
    table: cities
    value: id
    title: name
    description: timezone
    rank: population
    unique: true
    depends_on: {country: {column: country_code, missing: error}}

prompts:
  plan_vacation:
    description: Plan a trip
    arguments:
      continent: continent
      country: {source: country, required: true}
      destination: {source: city, required: true}
      season: season
    template: Plan a {{ season ~ " " if season }}trip to {{ destination }}, {{ country }}.

resources:
  "geo://cities/{country}/{city}":
    name: city
    description: The cities of that name in that country
    variables:
      country: {source: country, bind: {continent: null}}
      city: city
    query: SELECT name, population, timezone FROM cities WHERE country_code = :country AND name = :city

tools:
  city_facts:
    description: A city's population and time zone
    arguments:
      country: {source: country, required: true, bind: {continent: null}}
      city: {source: city_id, required: true}
    query: SELECT id, name, population, timezone FROM cities WHERE id = :city
