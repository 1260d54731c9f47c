theme: crème
extensions:
  todo:
    type: platform
    enabled: true
  radio:
    type: stdio
    enabled: true
    cmd: radio-mcp
    args:
    - --band=fm
    envs:
      RADIO_TOKEN: made-up-value
    timeout: 45
    available_tools: [tune]
  wiki:
    type: streamable_http
    enabled: false
    uri: https://wiki.example.com/mcp
    env_keys: [WIKI_KEY]
    headers:
      X-Wiki: $WIKI_KEY
