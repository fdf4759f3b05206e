openapi: 3.1.0
info:
  title: nodewell
  version: "1"
  license: { name: Apache-2.0, identifier: Apache-2.0 }
  description: >-
    The aggregator's HTTP API. Fields and the values of enums may be added. Ids and cursors are
    opaque. A read needs either token, and a change needs the operator's. A person's token opens
    only the runs, pipelines and queue of the repositories that the forge lets them read or write.
servers: [{ url: / }]
security: [{ token: [] }]

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: "keys/operator.token or keys/read.token in the state directory, or a person's token" }

  parameters:
    limit: &limit { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 100 } }
    cursor: &cursor { name: cursor, in: query, description: The page before's next_cursor, schema: { type: string } }
    name: &name { name: name, in: path, required: true, description: A node's name, schema: { type: string } }
    id: &id { name: id, in: path, required: true, schema: { type: string } }
    repo: &repo { name: repo, in: query, description: A repository's name or URL, schema: { type: string } }
    workflow: &workflow { name: workflow, in: query, schema: { type: string } }
    ref: &ref { name: ref, in: query, description: "A ref's name, in full or short. A branch wins over a tag", schema: { type: string } }
    node: &node { name: node, in: query, schema: { type: string } }
    check: &check { name: check, in: query, description: "A check's id, or the part before its dot", schema: { type: string } }
    subject: &subject { name: subject, in: query, description: A check's subject or identity, schema: { type: string } }

  responses:
    Error: &error
      description: The request was refused or failed
      content: { application/json: { schema: { type: object, required: [error], properties: { error: { type: string } } } } }
    Done: &done { description: It is done }
    Text: &text { description: Plain text, content: { text/plain: { schema: { type: string } } } }
    Download: &download { description: An attachment, content: { application/octet-stream: {} } }
    Run: &run { description: The run, content: { application/json: { schema: { $ref: "#/components/schemas/Run" } } } }
    Standing: &standing { description: The node's standing, content: { application/json: { schema: { $ref: "#/components/schemas/Standing" } } } }

  schemas:
    Time: &time { type: string, format: date-time }
    Span: &span { type: string, description: "A length of time, such as 2h or 7d" }
    Grade: &grade { type: string, enum: [pass, warn, fail, unknown, skip] }
    State: &state { type: string, enum: [online, lost, left] }
    Status: &status { type: string, enum: [queued, running, success, failure, error, skipped, cancelled] }
    Cause: &cause { type: [string, "null"], enum: [code, node, infrastructure, null] }
    Evidence: &evidence { type: object, description: The unit of a number is in its key, additionalProperties: { type: [number, string, boolean, "null"] } }
    Check:
      type: object
      required: [id, subject, identity, grade, summary, advice, evidence]
      properties:
        id: { type: string }
        subject: { type: string, description: The kernel's name for the thing }
        identity: { type: string, description: "A name that stays, such as a serial number" }
        grade: *grade
        summary: { type: string }
        advice: { type: string }
        evidence: *evidence
        gauges:
          type: array
          description: The keys of the evidence that have a history, with their limits
          items: { type: object, properties: { key: { type: string }, kind: { type: string }, warn: { type: number }, fail: { type: number } } }
        faults: &faults
          type: array
          description: What is wrong, the worst first. Acknowledged faults are listed too
          items: { type: object, additionalProperties: true, properties: { key: { type: string }, grade: *grade, summary: { type: string }, advice: { type: string }, acknowledged: { type: boolean } } }
        device: { type: object, additionalProperties: true, description: The device that the check is about, properties: { class: { type: string }, identity: { type: string } } }
    Node:
      type: object
      required: [name, grade, unknown, state, last_seen]
      properties:
        name: { type: string }
        grade: { $ref: "#/components/schemas/Grade", description: unknown unless the node is online }
        unknown: { type: integer, description: How many checks could not be read }
        state: *state
        last_seen: *time
        last_grade: *grade
        connected: { type: boolean }
        ephemeral: { type: boolean }
        silenced: { type: boolean }
        agent_version: { type: string }
        awaits_approval: { type: boolean, description: "It is away, and a new key asks for its name" }
        drain: &drain { type: [object, "null"], properties: { reason: { type: string }, since: *time } }
        proof:
          type: [object, "null"]
          description: Null unless a group of it names one. While one is owed, it takes no run
          properties: { owed: { type: [string, "null"], enum: [enrolment, repair, reinstall, null] }, passed_at: { type: [string, "null"], format: date-time }, seconds: { type: [number, "null"] } }
        groups: &names { type: array, items: { type: string } }
        labels: &labels { type: object, additionalProperties: { type: string } }
        policy:
          type: object
          description: What its checks are graded by. policy and expect are its groups' files that are in force
          properties: { state: &policy_state { type: string, enum: [in_force, pending, refused, unsupported] },
            policy: &file_version { type: [object, "null"], properties: { group: { type: string }, digest: { type: string } } }, expect: *file_version,
            own_policy: { type: boolean }, own_expect: { type: boolean }, overridden: *names, problem: { type: [string, "null"] } }
        problems: &checks { type: array, items: { $ref: "#/components/schemas/Check" } }
        hardware:
          type: object
          properties:
            cpu_model: { type: string }
            cpu_threads: &integer_or_null { type: [integer, "null"] }
            memory_bytes: *integer_or_null
            kernel: { type: string }
            arch: { type: string }
            serials: *names
            gpus: { type: array, items: { type: object, properties: { model: { type: string }, driver: { type: string }, render: { type: boolean }, memory_bytes: *integer_or_null } } }
            disks:
              type: array
              items:
                type: object
                properties: { name: { type: string }, model: { type: string }, serial: { type: string }, slot: { type: string }, kind: &string_or_null { type: [string, "null"] }, size_bytes: *integer_or_null,
                  grade: *grade, replace: { type: boolean }, percentage_used: *integer_or_null, endurance_days_left: *integer_or_null }
    NodeDetail:
      allOf:
        - $ref: "#/components/schemas/Node"
        - type: object
          required: [checks, facts]
          properties:
            stale: { type: boolean, description: The checks and facts are from last_seen }
            checks: *checks
            facts: { type: object, description: Informational, additionalProperties: true }
            acknowledged: &acknowledged { type: array, items: { $ref: "#/components/schemas/Acknowledged" } }
            silences: &silences { type: array, items: { $ref: "#/components/schemas/Silence" } }
    Acknowledged:
      type: object
      properties: { check_id: { type: string }, subject: { type: string }, identity: { type: string }, grade: *grade, evidence: *evidence, faults: *faults, reason: { type: string }, at: *time }
    Silence:
      type: object
      required: [id, reason, since, until]
      properties: { id: { type: string }, node: *string_or_null, check: *string_or_null, subject: *string_or_null, reason: { type: string }, since: *time, until: *time,
        drain: { type: boolean, description: It lasts until its node is undrained } }
    Series:
      type: object
      properties: { check: { type: string }, subject: { type: string }, identity: { type: string }, key: { type: string }, serial: { type: string },
        points: { type: array, items: { type: object, properties: { at: *time, seconds: { type: integer }, min: { type: number }, mean: { type: number }, max: { type: number }, last: { type: number } } } } }
    Event:
      type: object
      description: A grade event has check, subject, identity, from and to; a state event from and to; a gap dropped; an alarm name and firing; a part event serial and change; a workflow event repo, workflow, branch, event, sha, run, url and red
      required: [id, at, node, kind, summary]
      properties: { id: { type: string }, at: *time, node: *string_or_null, kind: { type: string, enum: [grade, state, gap, alarm, reminder, part, workflow, note] },
        summary: { type: string }, advice: { type: string }, silenced: { type: boolean }, check: { type: string }, subject: { type: string }, identity: { type: string },
        from: *string_or_null, to: *string_or_null, dropped: *integer_or_null, name: { type: string }, firing: { type: boolean }, grade: *grade,
        serial: { type: string }, change: { type: string, enum: [fitted, removed] }, groups: *names, labels: *labels,
        repo: { type: string }, workflow: { type: string }, branch: { type: string }, event: { type: string, enum: [push, schedule] }, sha: { type: string }, run: { type: string }, url: *string_or_null, red: { type: boolean } }
    Group:
      type: object
      description: policy and expect are the digests of its files
      required: [name, nodes, behind]
      properties: { name: { type: string }, patterns: *names, labels: *labels, policy: *string_or_null, expect: *string_or_null, nodes: { type: integer },
        behind: { type: array, items: { type: object, properties: { node: { type: string }, state: *policy_state, reason: { type: string } } } } }
    PartDescription:
      type: object
      required: [kind, serial, node]
      properties: { kind: &part_kind { type: string, enum: [drive, gpu, nic] }, serial: { type: string }, board_serial: { type: string }, model: { type: string },
        firmware: { type: string }, size_bytes: *integer_or_null, name: { type: string }, slot: { type: string }, node: { type: string } }
    Part:
      allOf:
        - $ref: "#/components/schemas/PartDescription"
        - type: object
          required: [state, grade, stays]
          properties: { state: &part_state { type: string, enum: [fitted, removed] }, grade: *grade, stays: { type: array, description: Oldest first, items: { $ref: "#/components/schemas/Stay" } } }
    Stay:
      allOf:
        - $ref: "#/components/schemas/PartDescription"
        - type: object
          properties:
            identity: { type: string }
            first_seen: *time
            last_seen: *time
            removed: &no_time_yet { type: [string, "null"], format: date-time }
            reading: *evidence
            read_at: *no_time_yet
            faults: { type: array, items: { type: object, properties: { check: { type: string }, key: { type: string }, grade: *grade, summary: { type: string }, since: *time, ended: *no_time_yet } } }
            inherited: { type: array, description: "The check and key of each fault that the part before it left in its place", items: *names }
    Drain:
      type: object
      required: [node, drain, runs]
      properties: { node: { type: string }, drain: *drain, runs: *names }
    Enrolment:
      type: object
      properties: { node: { type: string }, removed: { type: boolean },
        claims: { type: array, items: { type: object, properties: { key: { type: string }, address: { type: string }, token: { type: string }, asked: *time } } } }
    Token:
      type: object
      required: [id, expires]
      properties: { id: { type: string }, note: { type: string }, created: *time, expires: *time, rejoin: { type: boolean }, revoked: { type: boolean }, nodes: { type: integer } }
    Run:
      type: object
      required: [id, pipeline, repo, workflow, cell, matrix, inputs, event, ref, pull, sha, head_sha, status, passed, cause, reason, node, attempts]
      properties:
        id: { type: string }
        pipeline: { type: string }
        repo: { type: string }
        workflow: { type: string }
        cell: { type: [string, "null"], description: "The name of its cell, if its workflow has a matrix" }
        matrix: { type: object, additionalProperties: { type: string }, description: The values of its cell }
        inputs: { type: object, additionalProperties: { type: string }, description: What a start by hand was given }
        event: &event { type: string, enum: [push, pull, batch, asked, schedule] }
        ref: { type: string }
        pull: *string_or_null
        sha: { type: string, description: The commit that is tested }
        head_sha: { type: string }
        subject: { type: [string, "null"], description: Of head_sha }
        author: { type: [string, "null"], description: "Of head_sha, as NAME <ADDRESS>" }
        head_branch: { type: [string, "null"], description: The branch that a pull comes from }
        pulls: { type: array, items: { type: string }, description: The pulls of a batch }
        base_ref: *string_or_null
        base_sha: *string_or_null
        status: *status
        passed: { type: boolean, description: "It succeeded, or was skipped with no need to run. One that a red run held back has not passed" }
        cause: *cause
        reason: *string_or_null
        node: *string_or_null
        attempts: { type: integer }
        created_at: *time
        started_at: &time_or_null { type: [string, "null"], format: date-time }
        finished_at: *time_or_null
    Pipeline:
      type: object
      required: [id, repo, number, event, ref, pull, sha, status, created_at, workflows, runs]
      properties:
        id: { type: string }
        repo: { type: string }
        number: { type: integer, description: It counts from 1 in each repository }
        event: *event
        ref: { type: string }
        pull: *string_or_null
        sha: { type: string }
        status: *status
        created_at: *time
        workflows:
          type: array
          description: Each comes after those that it waits for. Its status is that of all its cells together
          items: { type: object, required: [name, after, status, passed], properties: { name: { type: string }, after: { type: array, items: { type: string } }, status: *status, passed: { type: boolean } } }
        runs: &runs { type: array, items: { $ref: "#/components/schemas/Run" } }
    Hold:
      type: object
      required: [hold]
      properties:
        hold:
          type: [object, "null"]
          required: [since, reason, runs, messages, queued_pulls]
          properties: { since: *time, reason: { type: string }, runs: *runs, messages: { type: integer }, queued_pulls: { type: integer } }
    RunDetail:
      allOf:
        - $ref: "#/components/schemas/Run"
        - type: object
          properties:
            evidence: &remarks { type: array, items: { type: object, properties: { kind: { type: string }, summary: { type: string } } } }
            hints: *remarks
            actions: { type: array, description: What people did, items: { type: object, required: [action, by, at], properties: { action: { type: string, enum: [start, retry, cancel] }, by: { type: string }, at: *time } } }
            attempt_history: { type: array, items: { $ref: "#/components/schemas/Attempt" } }
    Test:
      type: object
      required: [suite, name, status, message, seconds]
      properties: { suite: { type: string }, name: { type: string }, status: &test_status { type: string, enum: [passed, failed, skipped] },
        message: *string_or_null, seconds: { type: [number, "null"] }, file: *string_or_null, line: *integer_or_null,
        label: { type: [string, "null"], enum: [new, base, flaky, node, hardware, unknown, null], description: What its history says of a failure },
        evidence: *string_or_null }
    Usage:
      type: object
      properties: { cpu_seconds: &number_or_null { type: [number, "null"] }, throttled_percent: *number_or_null,
        peak_working_set_bytes: *integer_or_null, peak_memory_bytes: *integer_or_null, read_bytes: *integer_or_null,
        written_bytes: *integer_or_null, peak_processes: *integer_or_null, oom_kills: *integer_or_null }
    NodeState:
      type: [object, "null"]
      description: The worst that was seen of the node. Null if it has no agent
      properties: { state: *state, grade: *grade, temperature_celsius: *number_or_null, memory_available_bytes: *integer_or_null,
        cpu_pressure_percent: *number_or_null, memory_pressure_percent: *number_or_null, io_pressure_percent: *number_or_null,
        problems: { type: array, items: { type: object, properties: { check: { type: string }, subject: { type: string }, grade: *grade, summary: { type: string } } } } }
    Step:
      type: object
      description: log_start and log_end are byte offsets in the run's log. The number of `stop` is 0
      properties: { number: { type: integer }, name: { type: string }, status: *status, exit_code: *integer_or_null, started_at: *time, finished_at: *time_or_null,
        script: *string_or_null, failed_line: *integer_or_null, failed_command: *string_or_null,
        log_start: { type: integer }, log_end: *integer_or_null, usage: &usage { $ref: "#/components/schemas/Usage" },
        node_state: &node_state { $ref: "#/components/schemas/NodeState" } }
    Attempt:
      type: object
      required: [number, status]
      properties:
        number: { type: integer }
        status: *status
        cause: *cause
        reason: *string_or_null
        node: *string_or_null
        started_at: *time_or_null
        finished_at: *time_or_null
        evidence: *remarks
        notes: &strings { type: array, items: { type: string } }
        log_start: *integer_or_null
        steps: { type: array, items: { $ref: "#/components/schemas/Step" } }
        usage: *usage
        node_state: *node_state
        samples: { type: array, items: { type: object, properties: { at: *time, cpu_cores: *number_or_null, working_set_bytes: *integer_or_null } } }
        size: { type: [object, "null"], properties: { cpu_cores: *number_or_null, memory_bytes: *integer_or_null, memory_limit_bytes: { type: integer } } }
        workload:
          description: The whole pod, as the node's agent saw it
          anyOf:
            - type: "null"
            - allOf:
                - *usage
                - properties: { pod_uid: *string_or_null, container_id: *string_or_null, cpu_pressure_percent: *number_or_null,
                    memory_pressure_percent: *number_or_null, io_pressure_percent: *number_or_null }
    Standing:
      type: object
      required: [node, takes, reasons, quarantine]
      properties:
        node: { type: string }
        takes: { type: string, enum: [all, last, no_gpu, none, monitor_only] }
        reasons: *strings
        quarantine:
          type: [object, "null"]
          properties: { by: { type: string, enum: [operator, outcomes] }, reason: { type: string }, since: *time, until: *time_or_null, next_probation: *time_or_null }
    QueueEntry:
      type: object
      required: [id, repo, pull, state, reason]
      properties: { id: { type: string }, repo: { type: string }, pull: { type: string }, title: *string_or_null, base_ref: { type: string }, head_sha: { type: string },
        state: { type: string, enum: [waiting, testing, landed, ejected] }, reason: *string_or_null, queued_by: { type: string },
        batch_ref: *string_or_null, landed_sha: *string_or_null, created_at: *time, finished_at: *time_or_null }
    Secret:
      type: object
      description: A name and its grant, never a value. With no refs it is granted to the default branch
      properties: { name: { type: string }, source: { type: string, enum: [operator, sealed] }, repo: { type: string }, refs: *strings,
        pulls: { type: boolean, description: "The team's own pulls onto those refs get it too" }, refused: *string_or_null }
    Cache:
      type: object
      properties: { repo: { type: string }, workflow: { type: string }, image: *string_or_null, ref: { type: string }, with_secrets: { type: boolean }, sha: { type: string },
        size_bytes: { type: integer }, unpacked_bytes: { type: integer }, saved_at: *time, used_at: *time, in_use: { type: boolean } }

paths:
  /healthz:
    get:
      operationId: getHealth
      summary: Say whether the dispatcher and the writers are alive. 503 names one that is not
      security: []
      responses: { default: *error, "200": *text }
  /metrics:
    get:
      operationId: getMetrics
      summary: Give the Prometheus metrics
      responses: { default: *error, "200": *text }
  /metrics/checks:
    get:
      operationId: getCheckMetrics
      summary: Give each node's grades and readings, for Prometheus
      parameters: [{ name: group, in: query, schema: { type: string } }, *node, *check]
      responses: { default: *error, "200": *text }
  /api/v1/openapi.yaml:
    get:
      operationId: getDescription
      summary: Give this document
      responses: { default: *error, "200": { description: OpenAPI 3.1, content: { application/yaml: {} } } }
  /api/v1/version:
    get:
      operationId: getVersion
      summary: Give the release and the commit
      responses: { default: *error, "200": { description: The version, content: { application/json: { schema: { type: object, properties: { version: { type: string }, commit: { type: string } } } } } } }
  /api/v1/login-links:
    post:
      operationId: createLoginLink
      summary: Make a link that logs one browser in, with the rights of the token that asks
      parameters: [{ name: origin, in: query, description: "Where the browser reaches the aggregator. The default is --public-url, else --listen", schema: { type: string } }]
      responses: { default: *error, "200": { description: The link, content: { application/json: { schema: { type: object, required: [url, expires], properties: { url: { type: string }, expires: *time } } } } } }
  /api/v1/me:
    get:
      operationId: getViewer
      summary: Say whose token this is
      responses: { default: *error, "200": { description: Only a person has a name and repos, content: { application/json: { schema: { type: object, required: [role],
        properties: { role: { type: string, enum: [operator, reader, person] }, name: { type: string }, repos: { type: object, additionalProperties: { type: string, enum: [read, write] } } } } } } } }
  /api/v1/nodes:
    get:
      operationId: listNodes
      summary: List the nodes by name
      parameters: [*limit, *cursor]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [nodes, next_cursor], properties: { nodes: { type: array, items: { $ref: "#/components/schemas/Node" } }, next_cursor: *string_or_null } } } } } }
  /api/v1/nodes/{name}:
    get:
      operationId: getNode
      summary: Show a node with its checks and facts
      parameters: [*name]
      responses: { default: *error, "200": { description: The node, content: { application/json: { schema: { $ref: "#/components/schemas/NodeDetail" } } } } }
    delete:
      operationId: forgetNode
      summary: "Drop a node's name, key and history"
      parameters: [*name]
      responses: { default: *error, "204": *done }
  /api/v1/nodes/{name}/series:
    get:
      operationId: listSeries
      summary: Give a node's key numbers over time
      parameters: [*name, *check, *subject, { name: key, in: query, schema: { type: string } }, { name: since, in: query, description: A time or a span, schema: { type: string, default: 1d } }]
      responses: { default: *error, "200": { description: The series, content: { application/json: { schema: { type: object, properties: { series: { type: array, items: { $ref: "#/components/schemas/Series" } } } } } } } }
  /api/v1/nodes/{name}/approve:
    post:
      operationId: approveNode
      summary: Give a name to the new key that asks for it
      parameters: [*name, { name: key, in: query, description: The start of the key's fingerprint, schema: { type: string } }]
      responses: { default: *error, "204": *done }
  /api/v1/nodes/{name}/remove:
    post:
      operationId: removeNode
      summary: Lock a node out and keep its history
      parameters: [*name]
      responses: { default: *error, "204": *done }
  /api/v1/nodes/{name}/allow:
    post:
      operationId: allowNode
      summary: Let a removed node in again
      parameters: [*name]
      responses: { default: *error, "204": *done }
  /api/v1/nodes/{name}/acknowledgements:
    post:
      operationId: acknowledge
      summary: Accept a fault as it is now
      parameters: [*name]
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [check, reason], properties: { check: { type: string }, subject: { type: string }, reason: { type: string } } } } } }
      responses: { default: *error, "200": { description: What was accepted, content: { application/json: { schema: { type: object, properties: { acknowledged: *acknowledged } } } } } }
    delete:
      operationId: unacknowledge
      summary: Let an acknowledged fault alarm again
      parameters: [*name, *check, *subject]
      responses: { default: *error, "204": *done }
  /api/v1/nodes/{name}/placement:
    get:
      operationId: getStanding
      summary: Say which runs a node gets and why
      parameters: [*name]
      responses: { default: *error, "200": *standing }
  /api/v1/nodes/{name}/quarantine:
    post:
      operationId: quarantineNode
      summary: Keep new runs off a node
      parameters: [*name]
      requestBody: { content: { application/json: { schema: { type: object, properties: { reason: { type: string }, duration: *span } } } } }
      responses: { default: *error, "200": *standing }
    delete:
      operationId: releaseNode
      summary: End a node's quarantine
      parameters: [*name]
      responses: { default: *error, "200": *standing }
  /api/v1/nodes/{name}/drain:
    get:
      operationId: getDrain
      summary: Say whether a node is drained, and which runs are still there
      parameters: [*name]
      responses: { default: *error, "200": &drained { description: The drain, content: { application/json: { schema: { $ref: "#/components/schemas/Drain" } } } } }
    post:
      operationId: drainNode
      summary: Keep new runs off a node and silence it. It answers at once
      parameters: [*name]
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [reason], properties: { reason: { type: string } } } } } }
      responses: { default: *error, "200": *drained }
    delete:
      operationId: undrainNode
      summary: Put a drained node back in service
      parameters: [*name]
      responses: { default: *error, "200": *standing }
  /api/v1/nodes/{name}/proof:
    get:
      operationId: getProofLog
      summary: Give the log of a node's last proof
      parameters: [*name]
      responses: { default: *error, "200": *text }
  /api/v1/groups:
    get:
      operationId: listGroups
      summary: List the groups, and the nodes that lack their files
      responses: { default: *error, "200": { description: The groups, content: { application/json: { schema: { type: object, required: [groups], properties: { groups: { type: array, items: { $ref: "#/components/schemas/Group" } } } } } } } }
  /api/v1/parts:
    get:
      operationId: listParts
      summary: List the drives, GPUs and NICs by serial, each with its history
      parameters: [*limit, *cursor, *node, &part_search { name: search, in: query, schema: { type: string } }, &serial { name: serial, in: query, schema: { type: string } },
        &of_kind { name: kind, in: query, schema: *part_kind }, &in_state { name: state, in: query, schema: *part_state }, &faulty { name: faulty, in: query, schema: { type: boolean } }]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [parts, next_cursor], properties: { parts: { type: array, items: { $ref: "#/components/schemas/Part" } }, next_cursor: *string_or_null } } } } } }
  /api/v1/parts.csv:
    get:
      operationId: exportParts
      summary: Give the parts as a table, with what a warranty claim needs
      parameters: [*node, *part_search, *serial, *of_kind, *in_state, *faulty]
      responses: { default: *error, "200": { description: A row for each part, content: { text/csv: {} } } }
  /api/v1/placement:
    get:
      operationId: getPlacement
      summary: List the nodes that anything is held against
      responses: { default: *error, "200": { description: The standings, content: { application/json: { schema: { type: object, properties: { observe_only: { type: boolean }, nodes: { type: array, items: { $ref: "#/components/schemas/Standing" } }, overruled: *strings, without_agent: *strings } } } } } }
  /api/v1/enrolments:
    get:
      operationId: listEnrolments
      summary: List the names that are locked out or that a new key asks for
      parameters: [*limit, *cursor]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [enrolments, next_cursor], properties: { enrolments: { type: array, items: { $ref: "#/components/schemas/Enrolment" } }, next_cursor: *string_or_null } } } } } }
  /api/v1/events:
    get:
      operationId: listEvents
      summary: List grade changes and other events
      parameters: [*limit, *cursor, *node]
      responses: { default: *error, "200": { description: Newest first, content: { application/json: { schema: { type: object, required: [events, next_cursor], properties: { events: { type: array, items: { $ref: "#/components/schemas/Event" } }, next_cursor: *string_or_null } } } } } }
  /api/v1/alarms:
    get:
      operationId: listAlarms
      summary: List what is wrong with the aggregator itself
      responses: { default: *error, "200": { description: The alarms, content: { application/json: { schema: { type: object, properties: { alarms: { type: array, items: { type: object, properties: { name: { type: string }, summary: { type: string }, since: *time } } } } } } } } }
  /api/v1/tokens:
    get:
      operationId: listTokens
      summary: List the join tokens without their secrets
      parameters: [*limit, *cursor]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [tokens, next_cursor], properties: { tokens: { type: array, items: { $ref: "#/components/schemas/Token" } }, next_cursor: *string_or_null } } } } } }
    post:
      operationId: createToken
      summary: Make a token that agents join with
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [expires_in], properties: { expires_in: *span, rejoin: { type: boolean }, note: { type: string } } } } } }
      responses: { default: *error, "200": { description: The token, content: { application/json: { schema: { allOf: [{ $ref: "#/components/schemas/Token" }, { type: object, required: [token], properties: { token: { type: string }, grpc_listen: { type: string }, host: *string_or_null } }] } } } } }
  /api/v1/tokens/{id}:
    delete:
      operationId: revokeToken
      summary: Refuse a join token from now on
      parameters: [*id]
      responses: { default: *error, "204": *done }
  /api/v1/silences:
    get:
      operationId: listSilences
      summary: List the silences in force
      parameters: [*limit, *cursor]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [silences, next_cursor], properties: { silences: { type: array, items: { $ref: "#/components/schemas/Silence" } }, next_cursor: *string_or_null } } } } } }
    post:
      operationId: createSilence
      summary: Hold back the alerts of a node or a check
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [duration, reason], properties: { node: { type: string }, check: { type: string }, subject: { type: string }, duration: *span, reason: { type: string } } } } } }
      responses: { default: *error, "200": { description: The silence, content: { application/json: { schema: { $ref: "#/components/schemas/Silence" } } } } }
  /api/v1/silences/{id}:
    delete:
      operationId: endSilence
      summary: End a silence now
      parameters: [*id]
      responses: { default: *error, "204": *done }
  /api/v1/runs:
    get:
      operationId: listRuns
      summary: List the runs
      parameters: [*limit, *cursor, *repo, *ref, *workflow, *node, { name: status, in: query, schema: *status },
        { name: q, in: query, description: "Words that must each match: a branch, #pull, commit, subject, author, workflow or YYYY-MM-DD", schema: { type: string } }]
      responses: { default: *error, "200": { description: Newest first, content: { application/json: { schema: { type: object, required: [runs, next_cursor], properties: { runs: { type: array, items: { $ref: "#/components/schemas/Run" } }, next_cursor: *string_or_null } } } } } }
    post:
      operationId: startRun
      summary: "Start a workflow that has `on: asked`"
      description: For a matrix it gives the first cell's run, whose pipeline has the others
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [repo, workflow], properties: { repo: { type: string }, workflow: { type: string }, ref: { type: string }, inputs: { type: object, additionalProperties: { type: string } } } } } } }
      responses: { default: *error, "200": *run }
  /api/v1/runs/{id}:
    get:
      operationId: getRun
      summary: Show a run with its attempts
      parameters: [*id]
      responses: { default: *error, "200": { description: The run, content: { application/json: { schema: { $ref: "#/components/schemas/RunDetail" } } } } }
  /api/v1/runs/{id}/log:
    get:
      operationId: getLog
      summary: Give the log of all attempts
      parameters: [*id, { name: follow, in: query, description: Go on until the run ends, schema: { type: boolean } }]
      responses: { default: *error, "200": *text }
  /api/v1/runs/{id}/retry:
    post:
      operationId: retryRun
      summary: Queue a run that has ended again
      parameters: [*id, { name: force, in: query, description: Deploy it even though a newer run has replaced it, schema: { type: boolean } }]
      responses: { default: *error, "200": *run }
  /api/v1/runs/{id}/cancel:
    post:
      operationId: cancelRun
      summary: End a queued or running run
      parameters: [*id]
      responses: { default: *error, "200": *run }
  /api/v1/runs/{id}/artifacts:
    get:
      operationId: listArtifacts
      summary: List a run's artifacts
      parameters: [*id, &attempt { name: attempt, in: query, description: Those of this attempt. The default is the last, schema: { type: integer } }]
      responses: { default: *error, "200": { description: The files, content: { application/json: { schema: { type: object, properties: { artifacts: { type: array, items: { type: object, properties: { path: { type: string }, size_bytes: { type: integer } } } } } } } } } }
  /api/v1/runs/{id}/artifacts.tar:
    get:
      operationId: getArtifacts
      summary: Download all artifacts as a tar archive
      parameters: [*id, *attempt]
      responses: { default: *error, "200": *download }
  /api/v1/runs/{id}/artifacts/{path}:
    get:
      operationId: getArtifact
      summary: Download one artifact
      parameters: [*id, *attempt, { name: path, in: path, required: true, schema: { type: string } }]
      responses: { default: *error, "200": *download }
  /api/v1/runs/{id}/tests:
    get:
      operationId: listTests
      summary: List the tests in a run's JUnit reports
      parameters: [*id, *attempt, { name: status, in: query, schema: *test_status }]
      responses: { default: *error, "200": { description: The tests. Each problem names a report that was not read, content: { application/json: { schema: { type: object, required: [tests, passed, failed, skipped, problems],
        properties: { tests: { type: array, items: { $ref: "#/components/schemas/Test" } }, passed: { type: integer }, failed: { type: integer }, skipped: { type: integer }, problems: *names } } } } } }
  /api/v1/pipelines:
    get:
      operationId: listPipelines
      summary: List the pipelines
      parameters: [*limit, *cursor, *repo]
      responses: { default: *error, "200": { description: Newest first, content: { application/json: { schema: { type: object, required: [pipelines, next_cursor], properties: { pipelines: { type: array, items: { $ref: "#/components/schemas/Pipeline" } }, next_cursor: *string_or_null } } } } } }
  /api/v1/pipelines/{id}:
    get:
      operationId: getPipeline
      summary: Show a pipeline with its runs
      parameters: [*id]
      responses: { default: *error, "200": { description: The pipeline, content: { application/json: { schema: { $ref: "#/components/schemas/Pipeline" } } } } }
  /api/v1/hold:
    get:
      operationId: getHold
      summary: Show what is held back after a restore
      responses: { default: *error, "200": &hold { description: What is held, content: { application/json: { schema: { $ref: "#/components/schemas/Hold" } } } } }
    delete:
      operationId: resume
      summary: Let all go on that is held back
      responses: { default: *error, "200": *hold }
  /api/v1/queue:
    get:
      operationId: listQueue
      summary: List the merge queue's entries and the lately ended ones
      parameters: [*limit, *cursor, *repo]
      responses: { default: *error, "200": { description: Newest first, content: { application/json: { schema: { type: object, required: [entries, next_cursor], properties: { entries: { type: array, items: { $ref: "#/components/schemas/QueueEntry" } }, paused: { type: array, items: { type: object, properties: { repo: { type: string }, base_ref: { type: string }, reason: { type: string } } } }, next_cursor: *string_or_null } } } } } }
    post:
      operationId: addToQueue
      summary: Queue pulls at the commits that were seen
      requestBody: { required: true, content: { application/json: { schema: { type: object, required: [repo, pulls], properties: { repo: { type: string }, pulls: { type: array, items: { type: object, required: [pull], properties: { pull: { type: string }, head_sha: { type: string } } } } } } } } }
      responses: { default: *error, "200": { description: The entries, content: { application/json: { schema: { type: object, properties: { entries: { type: array, items: { $ref: "#/components/schemas/QueueEntry" } } } } } } } }
    delete:
      operationId: removeFromQueue
      summary: Take a pull out of the queue
      parameters: [{ name: repo, in: query, required: true, schema: { type: string } }, { name: pull, in: query, required: true, schema: { type: string } }]
      responses: { default: *error, "200": { description: The entry, content: { application/json: { schema: { $ref: "#/components/schemas/QueueEntry" } } } } }
  /api/v1/secrets:
    get:
      operationId: listSecrets
      summary: List the names and grants of secrets
      parameters: [*limit, *cursor, *repo]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [secrets, next_cursor], properties: { secrets: { type: array, items: { $ref: "#/components/schemas/Secret" } }, next_cursor: *string_or_null } } } } } }
  /api/v1/secrets/key:
    get:
      operationId: getSealingKey
      summary: Give the public key that secrets are sealed to
      security: []
      responses: { default: *error, "200": { description: An age recipient, content: { application/json: { schema: { type: object, properties: { key: { type: string } } } } } } }
  /api/v1/caches:
    get:
      operationId: listCaches
      summary: List the caches
      parameters: [*limit, *cursor, *repo, *workflow, *ref]
      responses: { default: *error, "200": { description: A page, content: { application/json: { schema: { type: object, required: [caches, next_cursor], properties: { caches: { type: array, items: { $ref: "#/components/schemas/Cache" } }, next_cursor: *string_or_null } } } } } }
    delete:
      operationId: clearCaches
      summary: Remove caches
      parameters: [*repo, *workflow, *ref]
      responses: { default: *error, "200": { description: What was removed, content: { application/json: { schema: { type: object, properties: { removed: { type: integer }, freed_bytes: { type: integer } } } } } } }
  /api/v1/repos:
    get:
      operationId: listRepos
      summary: The repositories that are watched
      responses:
        default: *error
        "200":
          description: All of them
          content:
            application/json:
              schema:
                type: object
                required: [repos]
                properties:
                  repos:
                    type: array
                    items:
                      type: object
                      required: [name, last_webhook_at]
                      properties:
                        name: { type: string }
                        last_webhook_at: { type: [string, "null"], format: date-time, description: When a signed webhook last came since the start }
  /api/v1/reload:
    post:
      operationId: reload
      summary: Read the config file again, as SIGHUP does. A file that is refused raises the alarm `settings`
      responses: { default: *error, "202": { description: The reload has begun } }
  /api/v1/webhooks/forge:
    post:
      operationId: takeWebhook
      summary: Take a forge's signed webhook as a prompt to fetch
      security: []
      requestBody: { required: true, content: { application/json: { schema: { type: object } } } }
      responses: { default: *error, "204": *done }
