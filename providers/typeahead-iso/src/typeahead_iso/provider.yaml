sources:
  country:
    loader: typeahead_iso.rows:countries
    refresh: off
    value: code
    title: name
    aliases: [alias]
    show_title: ${SHOW_TITLE:-false}
  subdivision:
    loader: typeahead_iso.rows:subdivisions
    refresh: off
    value: code
    title: name
    description: kind
    show_title: ${SHOW_TITLE:-false}
    depends_on:
      country: {column: country, missing: empty}
  currency:
    loader: typeahead_iso.rows:currencies
    refresh: off
    value: code
    title: name
    show_title: ${SHOW_TITLE:-false}
  language:
    loader: typeahead_iso.rows:languages
    refresh: off
    value: code
    title: name
    aliases: [alias]
    rank: rank
    show_title: ${SHOW_TITLE:-false}
  timezone:
    loader: typeahead_iso.rows:time_zones
    refresh: off
    value: zone
    title: name
    description: remark
    depends_on: {country: country}

prompts:
  localize:
    description: Adapt a text to a place
    arguments:
      country: {source: country, required: true}
      subdivision: subdivision
      language: language
      currency: currency
      timezone: timezone
    template: |
      Adapt the text that follows for readers in {{ subdivision or country }} (ISO 3166).
      {% if language %}
      Write in the language {{ language }}.
      {% endif %}
      {% if currency %}
      Give prices in {{ currency }}.
      {% endif %}
      {% if timezone %}
      Give times for {{ timezone }}.
      {% endif %}
