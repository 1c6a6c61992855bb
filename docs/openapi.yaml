openapi: 3.0.3
info:
  title: toolgate
  version: '1'
  license: {name: Apache-2.0}
  description: |
    toolgate's own endpoints, and what it adds to OpenAI's and Anthropic's protocols. Where a schema allows additional
    properties, they are that protocol's own. Amounts are US dollars, exact to nine decimal places. Every response has
    x-request-id. The paths under /v1 are also served without that prefix. The console's pages are not an API.
servers: [{url: 'http://127.0.0.1:8080'}]
security: [{bearer: []}, {apiKey: []}]

paths:
  /v1/chat/completions:
    post:
      operationId: createChatCompletion
      summary: OpenAI's chat completions
      parameters:
        - $ref: '#/components/parameters/x-tm-tools'
        - $ref: '#/components/parameters/x-tm-stream'
        - $ref: '#/components/parameters/x-tm-auto-cache'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}}
      responses:
        '200':
          description: The answer. In a stream with server tools, the first three headers are trailers.
          headers:
            x-tm-server-tools: {$ref: '#/components/headers/x-tm-server-tools'}
            x-tm-provider: {$ref: '#/components/headers/x-tm-provider'}
            x-tm-dropped-params: {$ref: '#/components/headers/x-tm-dropped-params'}
            x-tm-simulated: {$ref: '#/components/headers/x-tm-simulated'}
            x-request-id: {$ref: '#/components/headers/x-request-id'}
          content:
            application/json: {schema: {$ref: '#/components/schemas/ChatCompletion'}}
            text/event-stream:
              schema:
                type: string
                description: Events whose data is a ChatCompletion chunk, and then [DONE].
        default: {$ref: '#/components/responses/Error'}
  /v1/messages:
    post:
      operationId: createMessage
      summary: Anthropic's Messages
      parameters:
        - $ref: '#/components/parameters/x-tm-tools'
        - $ref: '#/components/parameters/x-tm-stream'
        - $ref: '#/components/parameters/x-tm-auto-cache'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}}
      responses:
        '200':
          description: The answer. In a stream with server tools, the first three headers are trailers.
          headers:
            x-tm-server-tools: {$ref: '#/components/headers/x-tm-server-tools'}
            x-tm-provider: {$ref: '#/components/headers/x-tm-provider'}
            x-tm-dropped-params: {$ref: '#/components/headers/x-tm-dropped-params'}
            x-tm-simulated: {$ref: '#/components/headers/x-tm-simulated'}
            x-request-id: {$ref: '#/components/headers/x-request-id'}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Message'}}
            text/event-stream:
              schema:
                type: string
                description: Anthropic's events. They build a Message, with its usage in message_delta.
        default: {$ref: '#/components/responses/Error'}
  /v1/responses:
    post:
      operationId: createResponse
      summary: OpenAI's Responses
      parameters:
        - $ref: '#/components/parameters/x-tm-tools'
        - $ref: '#/components/parameters/x-tm-stream'
        - $ref: '#/components/parameters/x-tm-auto-cache'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}}
      responses:
        '200':
          description: The answer. In a stream with server tools, the first three headers are trailers.
          headers:
            x-tm-server-tools: {$ref: '#/components/headers/x-tm-server-tools'}
            x-tm-provider: {$ref: '#/components/headers/x-tm-provider'}
            x-tm-dropped-params: {$ref: '#/components/headers/x-tm-dropped-params'}
            x-tm-simulated: {$ref: '#/components/headers/x-tm-simulated'}
            x-request-id: {$ref: '#/components/headers/x-request-id'}
          content:
            application/json: {schema: {$ref: '#/components/schemas/Response'}}
            text/event-stream:
              schema:
                type: string
                description: OpenAI's events. The last holds the Response.
        default: {$ref: '#/components/responses/Error'}
  /v1/messages/count_tokens:
    post:
      operationId: countTokens
      summary: Count a Messages prompt, free of charge
      parameters:
        - $ref: '#/components/parameters/x-tm-tools'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/ModelRequest'}}}
      responses:
        '200':
          description: The provider's count, or an estimate if it has none.
          headers:
            x-tm-provider: {$ref: '#/components/headers/x-tm-provider'}
            x-tm-dropped-params: {$ref: '#/components/headers/x-tm-dropped-params'}
          content: {application/json: {schema: {$ref: '#/components/schemas/TokenCount'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/conversations:
    post:
      operationId: createConversation
      summary: Make an empty stored conversation at a Responses provider
      requestBody:
        content: {application/json: {schema: {type: object, properties: {metadata: {type: object}}}}}
      responses:
        '200':
          description: The provider's conversation, which only this account can use.
          content: {application/json: {schema: {$ref: '#/components/schemas/Object'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/models:
    get:
      operationId: listModels
      summary: List the models that this key can use
      responses:
        '200':
          description: A list that both makers' SDKs read.
          content: {application/json: {schema: {$ref: '#/components/schemas/ModelList'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/models/{model}:
    get:
      operationId: getModel
      summary: Describe a model
      parameters:
        - $ref: '#/components/parameters/model'
      responses:
        '200':
          description: The model.
          content: {application/json: {schema: {$ref: '#/components/schemas/Model'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/generation:
    get:
      operationId: getGeneration
      summary: Find one of this account's requests
      parameters:
        - $ref: '#/components/parameters/generation'
      responses:
        '200':
          description: The request and its attempts.
          content: {application/json: {schema: {type: object, required: [data], properties: {data: {$ref: '#/components/schemas/Generation'}}}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/usage:
    get:
      operationId: getUsage
      summary: The account's standing and attempts
      parameters:
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/after'
      responses:
        '200':
          description: One page, newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/UsagePage'}}}
        default: {$ref: '#/components/responses/Error'}
  /v1/key:
    get:
      operationId: getOwnKey
      summary: Describe the calling key
      responses:
        '200':
          description: The key and its account's standing.
          content: {application/json: {schema: {type: object, required: [data], properties: {data: {$ref: '#/components/schemas/OwnKey'}}}}}
        default: {$ref: '#/components/responses/Error'}
  /healthz:
    get:
      operationId: getHealth
      summary: Whether the process serves
      security: []
      responses:
        '200': {description: It does., content: {text/plain: {schema: {type: string}}}}
  /readyz:
    get:
      operationId: getReadiness
      summary: Whether paid work can start
      security: []
      responses:
        '200': {description: It can., content: {text/plain: {schema: {type: string}}}}
        '503': {description: The database is unavailable., content: {text/plain: {schema: {type: string}}}}
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics
      security: [{adminToken: []}]
      responses:
        '200': {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        '401': {description: The token is missing or wrong., content: {text/plain: {schema: {type: string}}}}
        '404': {description: No admin token is configured., content: {text/plain: {schema: {type: string}}}}
  /admin/v1/orgs:
    get:
      operationId: listOrgs
      summary: List organizations
      security: [{adminToken: []}]
      responses:
        '200':
          description: All of them.
          content: {application/json: {schema: {$ref: '#/components/schemas/OrgList'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createOrg
      summary: Make an organization
      security: [{adminToken: []}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewOrg'}}}
      responses:
        '201':
          description: The new organization.
          content: {application/json: {schema: {$ref: '#/components/schemas/Org'}}}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/orgs/{org}:
    get:
      operationId: getOrg
      summary: Describe an organization
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      responses:
        '200':
          description: The organization.
          content: {application/json: {schema: {$ref: '#/components/schemas/Org'}}}
        default: {$ref: '#/components/responses/Error'}
    patch:
      operationId: updateOrg
      summary: Change its cap or its request log
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/OrgChange'}}}
      responses:
        '200':
          description: The organization.
          content: {application/json: {schema: {$ref: '#/components/schemas/Org'}}}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/orgs/{org}/credits:
    get:
      operationId: listCredits
      summary: List its grants
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      responses:
        '200':
          description: Newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/CreditList'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: grantCredit
      summary: Grant credit
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
        - $ref: '#/components/parameters/Idempotency-Key'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewCredit'}}}
      responses:
        '201':
          description: The grant.
          content: {application/json: {schema: {$ref: '#/components/schemas/Grant'}}}
        '200':
          description: The earlier grant with this idempotency key. Nothing was added.
          content: {application/json: {schema: {$ref: '#/components/schemas/Grant'}}}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/orgs/{org}/usage:
    get:
      operationId: getOrgUsage
      summary: Its standing and attempts
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
        - $ref: '#/components/parameters/from'
        - $ref: '#/components/parameters/to'
        - $ref: '#/components/parameters/limit'
        - $ref: '#/components/parameters/after'
      responses:
        '200':
          description: One page, newest first.
          content: {application/json: {schema: {$ref: '#/components/schemas/UsagePage'}}}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/orgs/{org}/keys:
    get:
      operationId: listKeys
      summary: List its keys
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      responses:
        '200':
          description: Revoked ones too.
          content: {application/json: {schema: {$ref: '#/components/schemas/KeyList'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: createKey
      summary: Make a key
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      requestBody:
        content: {application/json: {schema: {type: object, properties: {name: {type: string}}}}}
      responses:
        '201':
          description: The key, whose secret is shown this once.
          content: {application/json: {schema: {$ref: '#/components/schemas/NewKey'}}}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/orgs/{org}/members:
    get:
      operationId: listMembers
      summary: List its console's members
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      responses:
        '200':
          description: All of them.
          content: {application/json: {schema: {$ref: '#/components/schemas/MemberList'}}}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: putMember
      summary: Add a member, or change their email
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/NewMember'}}}
      responses:
        '200':
          description: The member.
          content: {application/json: {schema: {$ref: '#/components/schemas/Member'}}}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/orgs/{org}/members/{member}:
    delete:
      operationId: removeMember
      summary: Remove a member and end their sessions
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/org'
        - $ref: '#/components/parameters/member'
      responses:
        '204': {description: Removed.}
        default: {$ref: '#/components/responses/Error'}
  /admin/v1/keys/{id}:
    get:
      operationId: getKey
      summary: Describe a key
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/key'
      responses:
        '200':
          description: The key.
          content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}
        default: {$ref: '#/components/responses/Error'}
    delete:
      operationId: revokeKey
      summary: Revoke a key
      security: [{adminToken: []}]
      parameters:
        - $ref: '#/components/parameters/key'
      responses:
        '200':
          description: The revoked key.
          content: {application/json: {schema: {$ref: '#/components/schemas/Key'}}}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: 'A toolgate key, tm_vk_….'}
    apiKey: {type: apiKey, in: header, name: x-api-key, description: The same key.}
    adminToken: {type: http, scheme: bearer, description: The configuration's admin.token.}

  parameters:
    x-tm-tools:
      {name: x-tm-tools, in: header, schema: {type: string}, example: 'tako:search, web:fetch',
       description: 'Server tools to turn on, with their default parameters.'}
    x-tm-stream:
      {name: x-tm-stream, in: header, schema: {type: string, enum: [live, whole]},
       description: Whether a stream with server tools arrives as it happens or at the end.}
    x-tm-auto-cache:
      {name: x-tm-auto-cache, in: header, schema: {type: boolean},
       description: 'Whether the gateway adds a cache marker on a Claude route. By default, only with server tools.'}
    generation: {name: id, in: query, required: true, schema: {type: string}, description: "An answer's id, or an x-request-id."}
    from: {name: from, in: query, schema: {type: string}, description: 'An RFC 3339 time, Unix seconds or a UTC date. Inclusive.'}
    to: {name: to, in: query, schema: {type: string}, description: 'Likewise. A time is exclusive; a date includes its day.'}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, default: 100}, description: More than 1000 is taken as 1000.}
    after: {name: after, in: query, schema: {type: string}, description: The previous page's next.}
    model: {name: model, in: path, required: true, schema: {type: string}}
    org: {name: org, in: path, required: true, schema: {type: string}}
    member: {name: member, in: path, required: true, schema: {type: string}}
    key: {name: id, in: path, required: true, schema: {type: string}}
    Idempotency-Key: {name: Idempotency-Key, in: header, schema: {type: string}, description: In place of idempotency_key.}

  headers:
    x-request-id: {required: true, schema: {type: string}, description: Finds the request in /v1/generation and in the log.}
    x-tm-server-tools: {schema: {type: string}, example: 'tako_search=1, web_fetch=0', description: Each tool's billed calls.}
    x-tm-provider: {schema: {type: string}, description: The provider that served the request.}
    x-tm-dropped-params: {schema: {type: string}, example: 'top_k, tools[2]', description: What did not reach the model.}
    x-tm-simulated: {schema: {type: boolean}, description: Sent by serve --demo.}
    x-tm-error-code: {required: true, schema: {type: string}, description: The same as error.code.}
    x-should-retry: {schema: {type: boolean}, description: 'False if a retry cannot help, or would pay for a call again.'}
    retry-after: {schema: {type: string}, description: The provider's.}

  responses:
    Error:
      description: A failure. Once a stream has started, it arrives inside the stream instead.
      headers:
        x-request-id: {$ref: '#/components/headers/x-request-id'}
        x-tm-error-code: {$ref: '#/components/headers/x-tm-error-code'}
        x-should-retry: {$ref: '#/components/headers/x-should-retry'}
        retry-after: {$ref: '#/components/headers/retry-after'}
        x-tm-server-tools: {$ref: '#/components/headers/x-tm-server-tools'}
        x-tm-provider: {$ref: '#/components/headers/x-tm-provider'}
        x-tm-dropped-params: {$ref: '#/components/headers/x-tm-dropped-params'}
        x-tm-simulated: {$ref: '#/components/headers/x-tm-simulated'}
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}

  schemas:
    Object: {type: object, additionalProperties: true}
    Error:
      type: object
      required: [error]
      properties:
        type: {type: string, enum: [error], description: Only on Messages.}
        request_id: {type: string, description: Only on Messages.}
        error:
          type: object
          required: [code, message]
          properties:
            code:
              type: string
              description: |
                invalid_request, server_tool_unsupported, invalid_api_key, not_found, model_not_found,
                context_length_exceeded, insufficient_quota, rate_limit_exceeded, gateway_error, provider_error, or a
                provider's own code. The admin API adds invalid_admin_token and conflict.
            message: {type: string}
            param: {type: string, nullable: true, description: The path of the field or header at fault.}
            type: {type: string, description: The protocol's usual type for the status. The admin API has none.}

    ModelRequest:
      type: object
      additionalProperties: true
      required: [model]
      properties:
        model: {type: string}
        tools:
          type: array
          items: {anyOf: [{$ref: '#/components/schemas/ServerTool'}, {$ref: '#/components/schemas/ProtocolTool'}]}
        tool_choice:
          description: 'Also {"type": "tako:search"} and the like, which makes the first turn call that server tool.'
        provider:
          type: object
          additionalProperties: true
          properties:
            require_parameters: {type: boolean, description: 'Skip routes that would drop something, and refuse if none is left.'}
    ProtocolTool:
      type: object
      additionalProperties: true
      properties: {type: {type: string, pattern: '^[^:]*$'}}
    ServerTool:
      description: Defaults and prices are in server-tools.md.
      oneOf:
        - $ref: '#/components/schemas/TakoSearch'
        - $ref: '#/components/schemas/ParallelSearch'
        - $ref: '#/components/schemas/ParallelExtract'
        - $ref: '#/components/schemas/ParallelImagesOrPlaces'
        - $ref: '#/components/schemas/ParallelDecisions'
        - $ref: '#/components/schemas/ParallelResearch'
        - $ref: '#/components/schemas/WebSearch'
        - $ref: '#/components/schemas/WebFetch'
        - $ref: '#/components/schemas/MCPServer'
    TakoSearch:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['tako:search']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            sources: {type: array, minItems: 1, items: {type: string, enum: [data, web]}}
            count: {type: integer, minimum: 1, maximum: 5}
            effort: {type: string, enum: [instant, fast]}
    ParallelSearch:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['parallel:search']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            mode: {type: string, enum: [turbo, fast, basic, advanced]}
            max_results: {type: integer, minimum: 1, maximum: 10}
    ParallelExtract:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['parallel:extract']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            max_urls: {type: integer, minimum: 1, maximum: 5}
    ParallelImagesOrPlaces:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['parallel:image_search', 'parallel:place_search']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            mode: {type: string, enum: [fast, advanced]}
            max_results: {type: integer, minimum: 1, maximum: 20}
    ParallelDecisions:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['parallel:decisions']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            max_questions: {type: integer, minimum: 1, maximum: 20}
    ParallelResearch:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['parallel:research']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 3}
            max_effort: {type: string, enum: [low, medium]}
    WebSearch:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['web:search']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            max_results: {type: integer, minimum: 1, maximum: 10}
            allowed_domains: {type: array, maxItems: 100, items: {type: string}}
            blocked_domains: {type: array, maxItems: 100, items: {type: string}}
    WebFetch:
      type: object
      required: [type]
      properties:
        type: {type: string, enum: ['web:fetch']}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 10}
            allowed_domains: {type: array, maxItems: 100, items: {type: string}}
            blocked_domains: {type: array, maxItems: 100, items: {type: string}}
    MCPServer:
      type: object
      required: [type]
      properties:
        type: {type: string, pattern: '^mcp:.+$'}
        parameters:
          type: object
          additionalProperties: false
          properties:
            max_uses: {type: integer, minimum: 1, maximum: 25}

    ChatCompletion:
      type: object
      additionalProperties: true
      properties:
        choices:
          type: array
          items:
            type: object
            additionalProperties: true
            properties:
              message: {$ref: '#/components/schemas/ChatMessage'}
              delta: {$ref: '#/components/schemas/ChatMessage'}
        usage: {$ref: '#/components/schemas/Usage'}
    ChatMessage:
      type: object
      additionalProperties: true
      properties:
        tako: {$ref: '#/components/schemas/Tako'}
        reasoning_content: {type: string, nullable: true}
        reasoning_details: {type: array, items: {$ref: '#/components/schemas/Object'}, description: Signed reasoning. Send it back as it came.}
        server_tool_call: {$ref: '#/components/schemas/CallProgress'}
    CallProgress:
      type: object
      description: In a live chat stream, sent when a call starts and again when it ends.
      required: [id, tool, name, turn, status]
      properties:
        id: {type: string}
        tool: {type: string, example: 'tako:search'}
        name: {type: string, example: tako_search}
        turn: {type: integer}
        status: {type: string, enum: [in_progress, completed, failed]}
        subject: {type: string, description: 'The query or URL, for display.'}
        arguments: {type: string, description: JSON.}
        result: {$ref: '#/components/schemas/Object'}
        duration_ms: {type: integer}
        cost: {type: number}
    Message:
      type: object
      additionalProperties: true
      properties:
        content:
          type: array
          items:
            type: object
            additionalProperties: true
            properties:
              type:
                type: string
                description: A call is a server_tool_use block and then a result, such as tako_search_tool_result.
              tool_use_id: {type: string}
              content: {description: 'What the model saw, or an error with a type such as tako_search_tool_result_error.'}
        usage: {$ref: '#/components/schemas/Usage'}
    Response:
      type: object
      additionalProperties: true
      properties:
        output:
          type: array
          items:
            type: object
            additionalProperties: true
            properties:
              type: {type: string, description: A call is an item such as tako_search_call.}
              action: {$ref: '#/components/schemas/Object'}
        tako: {$ref: '#/components/schemas/Tako'}
        usage: {$ref: '#/components/schemas/Usage'}
    Tako:
      type: object
      required: [cards]
      properties:
        cards: {type: array, maxItems: 20, items: {$ref: '#/components/schemas/Card'}}
    Card:
      type: object
      properties:
        title: {type: string, nullable: true}
        webpage_url: {type: string, nullable: true}
        embed_url: {type: string, nullable: true}
        image_url: {type: string, nullable: true}
        source_names: {type: array, nullable: true, items: {type: string}}
        coverage_end: {type: string, nullable: true}
    Usage:
      type: object
      nullable: true
      additionalProperties: true
      properties:
        cost: {type: number, nullable: true, description: 'The whole request, turns and calls.'}
        unpriced: {type: boolean, description: 'Present, and true, if the model has no known price.'}
        server_tool_use:
          type: object
          description: Each tool's billed calls.
          additionalProperties: {type: integer}
          example: {tako_search_requests: 1}
        server_tool_turns: {type: array, items: {$ref: '#/components/schemas/Object'}, description: "Each turn's usage, on chat and Responses."}
        iterations: {type: array, items: {$ref: '#/components/schemas/Object'}, description: "Each turn's usage, on Messages."}
    TokenCount:
      type: object
      additionalProperties: true
      required: [input_tokens]
      properties: {input_tokens: {type: integer}}

    ModelList:
      type: object
      required: [data]
      properties:
        object: {type: string, enum: [list]}
        data: {type: array, items: {$ref: '#/components/schemas/Model'}}
        has_more: {type: boolean, enum: [false]}
        first_id: {type: string, nullable: true}
        last_id: {type: string, nullable: true}
    Model:
      type: object
      required: [id, price]
      properties:
        id: {type: string}
        object: {type: string, enum: [model]}
        type: {type: string, enum: [model]}
        display_name: {type: string}
        created: {type: integer, description: Always 0.}
        created_at: {type: string, format: date-time}
        owned_by: {type: string, description: The provider of its first route.}
        max_output_tokens: {type: integer}
        composite: {type: boolean}
        dedicated: {type: boolean}
        price:
          type: object
          nullable: true
          allOf: [{$ref: '#/components/schemas/Rates'}]
          properties:
            web_search: {type: number, description: 'For 1,000 of the provider''s own searches.'}
            file_search: {type: number, description: 'For 1,000 of the provider''s file searches.'}
            container_hour: {type: number, description: 'For an hour of the provider''s container, for each GB where memory can be chosen.'}
            image_text: {type: number, description: For a million tokens of text that its image tool reads.}
            image_input: {type: number, description: For a million tokens of images that its image tool reads.}
            image_output: {type: number, description: For a million tokens that its image tool writes.}
            tiers:
              type: array
              items:
                allOf: [{$ref: '#/components/schemas/Rates'}]
                properties: {above: {type: integer, description: Prompt tokens.}}
    Rates:
      type: object
      nullable: true
      description: For a million tokens.
      properties:
        input: {type: number}
        output: {type: number}
        cache_read: {type: number}
        cache_write: {type: number}
        cache_write_1h: {type: number}
        audio_input: {type: number}
        audio_output: {type: number}

    Generation:
      type: object
      required: [id, parent_id, created_at, model, total_cost, turn_ids, attempts]
      properties:
        id: {type: string}
        parent_id: {type: string, nullable: true, description: "For a turn, its request."}
        created_at: {type: string, format: date-time}
        model: {type: string, description: As the client named it.}
        total_cost: {type: number, nullable: true, description: With its turns. Null if any attempt is unpriced.}
        turn_ids: {type: array, items: {type: string}}
        attempts: {type: array, items: {$ref: '#/components/schemas/Attempt'}}
        estimated: {type: boolean}
        unpriced: {type: boolean}
    Attempt:
      type: object
      description: One try of a model, or one call of a tool.
      required: [provider, model, status, created_at, duration_ms, prompt_tokens, completion_tokens, cost]
      properties:
        provider: {type: string}
        model: {type: string}
        status: {type: string, enum: [ok, failed, timeout, stopped, rate_limited]}
        http_status: {type: integer}
        created_at: {type: string, format: date-time}
        duration_ms: {type: integer}
        prompt_tokens: {type: integer, description: Cached tokens included.}
        completion_tokens: {type: integer, description: Reasoning included.}
        cache_read_tokens: {type: integer}
        cache_write_tokens: {type: integer}
        reasoning_tokens: {type: integer}
        cost: {type: number, nullable: true, description: Null if unpriced.}
        server_tool_use:
          type: object
          nullable: true
          properties: {web_search_requests: {type: integer}, web_fetch_requests: {type: integer}}
        server_tool_fee_usd: {type: number, description: The part of cost that is for those.}
        estimated: {type: boolean, description: The provider reported no token counts.}
        unpriced: {type: boolean}
    Standing:
      type: object
      required: [balance_usd, held_usd, month_spend_usd, monthly_cap_usd]
      properties:
        balance_usd: {type: number, nullable: true, description: Null unless prepaid. Holds are not taken off.}
        held_usd: {type: number}
        month_spend_usd: {type: number}
        monthly_cap_usd: {type: number, nullable: true}
    UsagePage:
      allOf: [{$ref: '#/components/schemas/Standing'}]
      required: [data, next]
      properties:
        next: {type: string, nullable: true}
        data:
          type: array
          items:
            allOf: [{$ref: '#/components/schemas/Attempt'}]
            properties:
              request_id: {type: string}
              parent_id: {type: string, nullable: true}
              key_id: {type: string}

    Key:
      type: object
      required: [id, account, prefix]
      properties:
        id: {type: string}
        account: {type: string}
        personal: {type: boolean}
        name: {type: string}
        prefix: {type: string, description: The secret's first characters.}
        created_at: {type: string, format: date-time}
        last_used_at: {type: string, format: date-time, nullable: true, description: To within a minute.}
        revoked_at: {type: string, format: date-time, nullable: true}
    OwnKey:
      allOf: [{$ref: '#/components/schemas/Key'}, {$ref: '#/components/schemas/Standing'}]
      properties: {request_log: {type: boolean}}
    NewKey:
      allOf: [{$ref: '#/components/schemas/Key'}]
      required: [key]
      properties: {key: {type: string, description: The secret.}}
    Amount:
      description: Dollars, with at most nine decimal places.
      oneOf: [{type: number}, {type: string}]
    Org:
      allOf: [{$ref: '#/components/schemas/Standing'}]
      required: [name]
      properties:
        name: {type: string}
        request_log: {type: boolean}
        created_at: {type: string, format: date-time}
    NewOrg:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        credit_usd: {$ref: '#/components/schemas/Amount'}
        monthly_cap_usd: {$ref: '#/components/schemas/Amount'}
        request_log: {type: boolean, default: true}
    OrgChange:
      type: object
      additionalProperties: false
      properties:
        monthly_cap_usd: {nullable: true, description: 'An Amount, or null to remove the cap.'}
        request_log: {type: boolean, description: Turning it off erases what it holds.}
    Credit:
      type: object
      required: [id, amount_usd]
      properties:
        id: {type: integer}
        amount_usd: {type: number}
        note: {type: string}
        idempotency_key: {type: string}
        created_at: {type: string, format: date-time}
    NewCredit:
      type: object
      additionalProperties: false
      required: [amount_usd]
      properties:
        amount_usd: {$ref: '#/components/schemas/Amount'}
        note: {type: string}
        idempotency_key: {type: string, description: 'Required, here or in the header. With another amount, a repeat is a 409.'}
    Grant:
      allOf: [{$ref: '#/components/schemas/Credit'}]
      properties: {balance_usd: {type: number}}
    Member:
      type: object
      required: [name]
      properties:
        name: {type: string}
        email: {type: string}
        created_at: {type: string, format: date-time}
    NewMember:
      type: object
      additionalProperties: false
      required: [name]
      properties: {name: {type: string}, email: {type: string}}
    OrgList:
      type: object
      required: [data]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Org'}}}
    CreditList:
      type: object
      required: [data]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Credit'}}}
    KeyList:
      type: object
      required: [data]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Key'}}}
    MemberList:
      type: object
      required: [data]
      properties: {data: {type: array, items: {$ref: '#/components/schemas/Member'}}}
