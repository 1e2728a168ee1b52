# yaml-language-server: $schema=typeahead.schema.json
# A whole server, with no database.
server:
  name: code-review
sources:
  language:
    values: [Python, TypeScript, Go, Rust]
  framework:
    values:
      - {value: django, title: Django, language: Python}
      - {value: fastapi, title: FastAPI, language: Python}
      - {value: next, title: Next.js, language: TypeScript}
      - {value: gin, title: Gin, language: Go}
      - {value: axum, title: Axum, language: Rust}
    depends_on: {language: language}
prompts:
  review:
    description: Review code by its framework's conventions
    arguments:
      language: {source: language, required: true, strict: true}
      framework: framework
      code: {description: The code to review, required: true}
    template: |
      Review this {{ language }} code{{ ", written for " ~ framework if framework }}:

      {{ code }}
