# The names that the conformance suite asks for, and a dependent pair for the other clients.
sources:
  word: {values: [testValue1, testValue2]}
  country: {values: [{value: BR, title: Brazil}, {value: FR, title: France}]}
  stop: {values: [{value: 1, title: Lyon}, {value: 2, title: Paris}, {value: 3, title: Paris}]}
  city:
    values: [{value: São Paulo, country: BR}, {value: Saumur, country: FR}]
    depends_on: {country: country}
prompts:
  test_simple_prompt: {description: Has no arguments, template: Hello.}
  test_prompt_with_arguments:
    description: Has two arguments
    arguments: {arg1: word, arg2: word}
    template: "arg1={{ arg1 }}, arg2={{ arg2 }}"
  trip:
    description: Has a parent
    arguments: {country: country, city: city}
    template: "To {{ city }}, {{ country }}"
resources:
  "test://static-text": {name: static, description: Fixed text, template: Some text.}
  "test://template/{id}/data": {template: "Data of {{ id }}"}
  "geo://cities/{country}/{city}":
    variables: {country: country, city: city}
    template: "About {{ city }}"
tools:
  visit: {description: Has an id, arguments: {stop: stop}, template: "Stop {{ stop }}"}
