# This file is made from the code: UPDATE_DOCS=1 cargo test --workspace --bins openapi
openapi: 3.1.0
info:
  title: nodewell
  version: '1'
  license: { name: Apache-2.0, identifier: Apache-2.0 }
  description: >-
    The aggregator's HTTP API. Fields and the values of enums may be added. Ids and cursors are
    opaque. A read needs either token, and a change needs the operator's. A person's token opens
    only the runs, pipelines and queue of the repositories that the forge lets them read or write.
servers: [{ url: / }]
security: [{ token: [] }]
paths:
  /api/v1/alarms:
    get:
      operationId: listAlarms
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AlarmList"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List what is wrong with the aggregator itself
  /api/v1/caches:
    delete:
      operationId: clearCaches
      parameters:
      - description: Only those of this branch or tag
        in: query
        name: ref
        schema:
          type: string
      - description: Only those of this repository, by its name or URL
        in: query
        name: repo
        schema:
          type: string
      - description: Only those of this workflow
        in: query
        name: workflow
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Cleared"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Remove caches
    get:
      operationId: listCaches
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - description: Only those of this branch or tag
        in: query
        name: ref
        schema:
          type: string
      - description: Only those of this repository, by its name or URL
        in: query
        name: repo
        schema:
          type: string
      - description: Only those of this workflow
        in: query
        name: workflow
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CachePage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the caches
  /api/v1/enrolments:
    get:
      operationId: listEnrolments
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EnrolmentPage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the names that are locked out or that a new key asks for
  /api/v1/events:
    get:
      operationId: listEvents
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - in: query
        name: node
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/EventPage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List grade changes and other events, newest first
  /api/v1/groups:
    get:
      operationId: listGroups
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/GroupList"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the groups, and the nodes that lack their files
  /api/v1/hold:
    delete:
      operationId: resume
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HoldAnswer"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: End the hold after a restore
    get:
      operationId: getHold
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/HoldAnswer"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Show what is held back after a restore
  /api/v1/login-links:
    post:
      operationId: createLoginLink
      parameters:
      - description: >-
          Where the browser reaches the aggregator. The default is `--public-url`, else
          `--listen`.
        in: query
        name: origin
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LoginLink"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Make a link that logs one browser in, with the rights of the token that asks
  /api/v1/me:
    get:
      operationId: getViewer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Viewer"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Say whose token this is
  /api/v1/nodes:
    get:
      operationId: listNodes
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NodePage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the nodes by name
  "/api/v1/nodes/{name}":
    delete:
      operationId: forgetNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: Drop a node's name, key and history
    get:
      operationId: getNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/NodeDetail"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Show a node with its checks and facts
  "/api/v1/nodes/{name}/acknowledgements":
    delete:
      operationId: unacknowledge
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      - description: A check's id, or the part before its dot.
        in: query
        name: check
        schema:
          type: string
      - description: A check's subject or identity.
        in: query
        name: subject
        schema:
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: Let an acknowledged fault alarm again
    post:
      operationId: acknowledge
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewAcknowledgement"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AcknowledgedList"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Accept a fault as it is now
  "/api/v1/nodes/{name}/allow":
    post:
      operationId: allowNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: Let a removed node in again
  "/api/v1/nodes/{name}/approve":
    post:
      operationId: approveNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      - description: The start of the key's fingerprint.
        in: query
        name: key
        schema:
          default: ""
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: Give a name to the new key that asks for it
  "/api/v1/nodes/{name}/drain":
    delete:
      operationId: undrainNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Standing"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Put a drained node back in service
    get:
      operationId: getDrain
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DrainStatus"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Say whether a node is drained, and which runs are still there
    post:
      description: The answer does not wait for the runs that are there.
      operationId: drainNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewDrain"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DrainStatus"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Keep new runs off a node and silence it
  "/api/v1/nodes/{name}/placement":
    get:
      operationId: getStanding
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Standing"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Say which runs a node gets and why
  "/api/v1/nodes/{name}/proof":
    get:
      operationId: getProofLog
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give the log of a node's last proof
  "/api/v1/nodes/{name}/quarantine":
    delete:
      operationId: releaseNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Standing"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: End a node's quarantine
    post:
      operationId: quarantineNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewQuarantine"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Standing"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Keep new runs off a node
  "/api/v1/nodes/{name}/remove":
    post:
      operationId: removeNode
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: Lock a node out and keep its history
  "/api/v1/nodes/{name}/series":
    get:
      operationId: listSeries
      parameters:
      - description: A node's name.
        in: path
        name: name
        required: true
        schema:
          type: string
      - description: A check's id, or the part before its dot.
        in: query
        name: check
        schema:
          type: string
      - in: query
        name: key
        schema:
          type: string
      - description: A time, or a span back from now, such as `7d`.
        in: query
        name: since
        schema:
          default: 1d
          type: string
      - description: A check's subject or identity.
        in: query
        name: subject
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SeriesList"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give a node's key numbers over time
  /api/v1/openapi.yaml:
    get:
      operationId: getDescription
      responses:
        "200":
          content:
            application/yaml: {}
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give this document
  /api/v1/parts:
    get:
      operationId: listParts
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - description: Only parts that have or had a fault
        in: query
        name: faulty
        schema:
          default: false
          type: boolean
      - description: Only parts of this kind
        in: query
        name: kind
        schema:
          $ref: "#/components/schemas/PartKind"
      - description: Only parts that are or were in this node
        in: query
        name: node
        schema:
          type: string
      - description: >-
          Only parts with each of these words in their serial, model, firmware, slot or
          node
        in: query
        name: search
        schema:
          type: string
      - description: Only parts with this serial, or whose board has it
        in: query
        name: serial
        schema:
          type: string
      - description: Only parts in this state
        in: query
        name: state
        schema:
          $ref: "#/components/schemas/PartState"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PartPage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the drives, GPUs and NICs by serial, each with its history
  /api/v1/parts.csv:
    get:
      operationId: exportParts
      parameters:
      - description: Only parts that have or had a fault
        in: query
        name: faulty
        schema:
          default: false
          type: boolean
      - description: Only parts of this kind
        in: query
        name: kind
        schema:
          $ref: "#/components/schemas/PartKind"
      - description: Only parts that are or were in this node
        in: query
        name: node
        schema:
          type: string
      - description: >-
          Only parts with each of these words in their serial, model, firmware, slot or
          node
        in: query
        name: search
        schema:
          type: string
      - description: Only parts with this serial, or whose board has it
        in: query
        name: serial
        schema:
          type: string
      - description: Only parts in this state
        in: query
        name: state
        schema:
          $ref: "#/components/schemas/PartState"
      responses:
        "200":
          content:
            text/csv:
              schema:
                type: string
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give a row for each part, with what a warranty claim needs
  /api/v1/pipelines:
    get:
      operationId: listPipelines
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - description: A repository's name or URL.
        in: query
        name: repo
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PipelinePage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the pipelines, newest first
  "/api/v1/pipelines/{id}":
    get:
      operationId: getPipeline
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Pipeline"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Show a pipeline with its runs
  /api/v1/placement:
    get:
      operationId: getPlacement
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Placement"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the nodes that placement bars or avoids
  /api/v1/queue:
    delete:
      operationId: removeFromQueue
      parameters:
      - in: query
        name: pull
        required: true
        schema:
          type: string
      - in: query
        name: repo
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/QueueEntry"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Take a pull out of the queue
    get:
      operationId: listQueue
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - description: A repository's name or URL.
        in: query
        name: repo
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Queue"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the merge queue's entries and the lately ended ones, newest first
    post:
      operationId: addToQueue
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/QueueAddition"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/QueueAdded"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Queue pulls at the commits that were seen
  /api/v1/reload:
    post:
      description: >-
        The answer does not wait, and a file that is refused raises the alarm
        `settings`.
      operationId: reload
      responses:
        "202":
          description: Accepted
        default:
          $ref: "#/components/responses/Error"
      summary: Read the config file again, as SIGHUP does
  /api/v1/repos:
    get:
      operationId: listRepos
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Repos"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the repositories that are watched
  /api/v1/runs:
    get:
      operationId: listRuns
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - description: Only runs that had an attempt on this node.
        in: query
        name: node
        schema:
          type: string
      - description: |-
          Words that must each match: a branch, #pull, commit, subject, author, workflow or YYYY-MM-
          DD.
        in: query
        name: q
        schema:
          type: string
      - description: A ref's name, in full or short. A branch wins over a tag.
        in: query
        name: ref
        schema:
          type: string
      - description: A repository's name or URL.
        in: query
        name: repo
        schema:
          type: string
      - in: query
        name: status
        schema:
          $ref: "#/components/schemas/Status"
      - in: query
        name: workflow
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunPage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the runs, newest first
    post:
      description: For a matrix, the answer is the first cell's run, whose pipeline has the others.
      operationId: startRun
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewRun"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: "Start a workflow that has `on: asked`"
  "/api/v1/runs/{id}":
    get:
      operationId: getRun
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RunDetail"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Show a run with its attempts
  "/api/v1/runs/{id}/artifacts":
    get:
      operationId: listArtifacts
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: The number of an attempt. The default is the last.
        in: query
        name: attempt
        schema:
          format: uint32
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ArtifactList"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List a run's artifacts
  "/api/v1/runs/{id}/artifacts.tar":
    get:
      operationId: getArtifacts
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: The number of an attempt. The default is the last.
        in: query
        name: attempt
        schema:
          format: uint32
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/octet-stream: {}
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Download all artifacts as a tar archive
  "/api/v1/runs/{id}/artifacts/{path}":
    get:
      operationId: getArtifact
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - in: path
        name: path
        required: true
        schema:
          type: string
      - description: The number of an attempt. The default is the last.
        in: query
        name: attempt
        schema:
          format: uint32
          minimum: 0
          type: integer
      responses:
        "200":
          content:
            application/octet-stream: {}
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Download one artifact
  "/api/v1/runs/{id}/cancel":
    post:
      operationId: cancelRun
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: End a queued or running run
  "/api/v1/runs/{id}/log":
    get:
      operationId: getLog
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: Whether the answer goes on until the run ends.
        in: query
        name: follow
        schema:
          default: false
          type: boolean
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give the log of all attempts
  "/api/v1/runs/{id}/retry":
    post:
      operationId: retryRun
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: Deploy even though a newer run has replaced this one.
        in: query
        name: force
        schema:
          default: false
          type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Run"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Queue an ended run again
  "/api/v1/runs/{id}/tests":
    get:
      operationId: listTests
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      - description: The number of an attempt. The default is the last.
        in: query
        name: attempt
        schema:
          format: uint32
          minimum: 0
          type: integer
      - in: query
        name: status
        schema:
          $ref: "#/components/schemas/TestStatus"
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Tests"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the tests in a run's JUnit reports
  /api/v1/secrets:
    get:
      operationId: listSecrets
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      - description: A repository's name or URL.
        in: query
        name: repo
        schema:
          type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SecretPage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the names and grants of secrets
  /api/v1/secrets/key:
    get:
      operationId: getSealingKey
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SealingKey"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      security: []
      summary: Give the public key that secrets are sealed to
  /api/v1/silences:
    get:
      operationId: listSilences
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/SilencePage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the silences in force
    post:
      operationId: createSilence
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewSilence"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Silence"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Hold back the alerts of a node or a check
  "/api/v1/silences/{id}":
    delete:
      operationId: endSilence
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: End a silence now
  /api/v1/tokens:
    get:
      operationId: listTokens
      parameters:
      - description: The `next_cursor` of the page before.
        in: query
        name: cursor
        schema:
          type: string
      - description: The most items that the page may hold.
        in: query
        name: limit
        schema:
          default: 100
          format: uint
          maximum: 10000
          minimum: 1
          type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TokenPage"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: List the join tokens without their secrets
    post:
      operationId: createToken
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewToken"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/CreatedToken"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Make a token that agents join with
  "/api/v1/tokens/{id}":
    delete:
      operationId: revokeToken
      parameters:
      - in: path
        name: id
        required: true
        schema:
          type: string
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      summary: Refuse a join token from now on
  /api/v1/version:
    get:
      operationId: getVersion
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Version"
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give the release and the commit
  /api/v1/webhooks/forge:
    post:
      operationId: takeWebhook
      requestBody:
        content:
          application/json:
            schema:
              additionalProperties: true
              type: object
        required: true
      responses:
        "204":
          description: No Content
        default:
          $ref: "#/components/responses/Error"
      security: []
      summary: Take a forge's signed webhook as a prompt to fetch
  /healthz:
    get:
      description: A 503 names one that is not.
      operationId: getHealth
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: OK
        default:
          $ref: "#/components/responses/Error"
      security: []
      summary: Say whether the dispatcher and the writers are alive
  /metrics:
    get:
      operationId: getMetrics
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give the Prometheus metrics
  /metrics/checks:
    get:
      operationId: getCheckMetrics
      parameters:
      - description: A check's id, or the part before its dot.
        in: query
        name: check
        schema:
          type: string
      - in: query
        name: group
        schema:
          type: string
      - description: A name or a glob.
        in: query
        name: node
        schema:
          type: string
      responses:
        "200":
          content:
            text/plain:
              schema:
                type: string
          description: OK
        default:
          $ref: "#/components/responses/Error"
      summary: Give each node's grades and readings, for Prometheus
components:
  responses:
    Error:
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Error"
      description: The request was refused or failed
  schemas:
    Acknowledged:
      description: A fault that an operator has accepted. Only what goes beyond it alarms again.
      properties:
        at:
          $ref: "#/components/schemas/Time"
        check_id:
          type: string
        evidence:
          $ref: "#/components/schemas/Evidence"
        faults:
          description: Empty in acknowledgements that release 0.1 stored.
          items:
            $ref: "#/components/schemas/Fault"
          type: array
        grade:
          $ref: "#/components/schemas/Grade"
          description: The check's grade and evidence when it was acknowledged.
        identity:
          type: string
        reason:
          type: string
        subject:
          type: string
      required:
      - check_id
      - identity
      - grade
      - evidence
      - faults
      - subject
      - reason
      - at
      type: object
    AcknowledgedList:
      properties:
        acknowledged:
          description: The faults that this request accepted.
          items:
            $ref: "#/components/schemas/Acknowledged"
          type: array
      required:
      - acknowledged
      type: object
    Action:
      description: What a person did to a run.
      properties:
        action:
          enum:
          - start
          - retry
          - cancel
          type: string
        at:
          $ref: "#/components/schemas/Time"
        by:
          type: string
      required:
      - action
      - by
      - at
      type: object
    Alarm:
      description: A problem of the aggregator itself.
      properties:
        name:
          type: string
        since:
          $ref: "#/components/schemas/Time"
        summary:
          type: string
      required:
      - name
      - since
      - summary
      type: object
    AlarmList:
      properties:
        alarms:
          items:
            $ref: "#/components/schemas/Alarm"
          type: array
      required:
      - alarms
      type: object
    Artifact:
      properties:
        path:
          type: string
        size_bytes:
          format: uint64
          minimum: 0
          type: integer
      required:
      - path
      - size_bytes
      type: object
    ArtifactList:
      properties:
        artifacts:
          items:
            $ref: "#/components/schemas/Artifact"
          type: array
      required:
      - artifacts
      type: object
    Attachment:
      description: |-
        What it means when a device is no longer there.
        - `unspecified`: This check does not report the device's absence. Another check may.
        - `fitted`: The device is a part of the machine, so its absence is a fault.
        - `assembled`: An operator may stop the device, as with an array. It is a fault if it does not come back after
        a reboot.
        - `detachable`: The device is meant to come and go, and takes its faults with it.
      enum:
      - unspecified
      - fitted
      - assembled
      - detachable
      type: string
    Attempt:
      properties:
        cause:
          anyOf:
          - $ref: "#/components/schemas/Cause"
          - type: "null"
        evidence:
          description: Why the attempt has its `cause`.
          items:
            $ref: "#/components/schemas/Remark"
          type: array
        finished_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        log_start:
          description: The byte offset at which the attempt begins in the run's log.
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        node:
          type:
          - string
          - "null"
        node_state:
          anyOf:
          - $ref: "#/components/schemas/NodeState"
          - type: "null"
          description: Null if the node has no agent.
        notes:
          description: Why the attempt was placed on its node.
          items:
            type: string
          type: array
        number:
          format: uint32
          minimum: 0
          type: integer
        reason:
          type:
          - string
          - "null"
        samples:
          items:
            $ref: "#/components/schemas/Sample"
          type: array
        size:
          anyOf:
          - $ref: "#/components/schemas/Size"
          - type: "null"
        started_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        status:
          $ref: "#/components/schemas/Status"
        steps:
          items:
            $ref: "#/components/schemas/Step"
          type: array
        usage:
          $ref: "#/components/schemas/Usage"
        workload:
          anyOf:
          - $ref: "#/components/schemas/Workload"
          - type: "null"
      required:
      - number
      - status
      - cause
      - reason
      - node
      - started_at
      - finished_at
      - evidence
      - notes
      - log_start
      - steps
      - usage
      - samples
      - size
      - workload
      - node_state
      type: object
    Behind:
      properties:
        node:
          type: string
        reason:
          type: string
        state:
          $ref: "#/components/schemas/PolicyState"
      required:
      - node
      - state
      - reason
      type: object
    Cache:
      properties:
        image:
          description: Null with the shell executor.
          type:
          - string
          - "null"
        in_use:
          type: boolean
        ref:
          type: string
        repo:
          type: string
        saved_at:
          $ref: "#/components/schemas/Time"
        sha:
          type: string
        size_bytes:
          format: uint64
          minimum: 0
          type: integer
        unpacked_bytes:
          format: uint64
          minimum: 0
          type: integer
        used_at:
          $ref: "#/components/schemas/Time"
        with_secrets:
          type: boolean
        workflow:
          type: string
      required:
      - repo
      - workflow
      - ref
      - image
      - with_secrets
      - sha
      - saved_at
      - unpacked_bytes
      - size_bytes
      - used_at
      - in_use
      type: object
    CachePage:
      properties:
        caches:
          items:
            $ref: "#/components/schemas/Cache"
          type: array
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
      required:
      - caches
      - next_cursor
      type: object
    Cause:
      enum:
      - code
      - node
      - infrastructure
      type: string
    Check:
      description: One judgement of one thing. On a node, `id` and `identity` together are unique.
      properties:
        advice:
          description: What to do. Empty when there is nothing to do.
          type: string
        device:
          anyOf:
          - $ref: "#/components/schemas/Device"
          - type: "null"
          description: >-
            The device that the check is about. A GPU's sensors, fans and link name that
            GPU.
        evidence:
          $ref: "#/components/schemas/Evidence"
          description: The unit of a number is in its key.
        faults:
          description: What is wrong, the worst first. Acknowledged faults are listed too.
          items:
            $ref: "#/components/schemas/Fault"
          type: array
        gauges:
          description: The numbers of `evidence` that are worth a history, the most telling first.
          items:
            $ref: "#/components/schemas/Gauge"
          type: array
        grade:
          $ref: "#/components/schemas/Grade"
        id:
          description: The kind of check, such as `disk.smart`.
          type: string
        identity:
          description: A name that stays, such as a serial number or a PCI address. History follows it.
          type: string
        subject:
          description: >-
            The kernel's name for the thing, which can change at a reboot. Empty for the
            host as a whole.
          type: string
        summary:
          type: string
      required:
      - id
      - subject
      - identity
      - grade
      - summary
      - advice
      - evidence
      - gauges
      - faults
      type: object
    Claim:
      description: A new key that asks for a known name.
      properties:
        address:
          format: ip
          type: string
        asked:
          $ref: "#/components/schemas/Time"
        key:
          description: The key's SHA-256 fingerprint.
          type: string
        token:
          description: The id of the join token that came with the key.
          type: string
      required:
      - key
      - address
      - token
      - asked
      type: object
    Cleared:
      properties:
        freed_bytes:
          format: uint64
          minimum: 0
          type: integer
        removed:
          format: uint
          minimum: 0
          type: integer
      required:
      - removed
      - freed_bytes
      type: object
    CreatedToken:
      description: A new join token. No other answer has its secret.
      properties:
        created:
          $ref: "#/components/schemas/Time"
        expires:
          $ref: "#/components/schemas/Time"
        grpc_listen:
          type: string
        host:
          description: The name of the aggregator's host.
          type:
          - string
          - "null"
        id:
          type: string
        nodes:
          description: How many of the current nodes enrolled with the token.
          format: uint
          minimum: 0
          type: integer
        note:
          type: string
        rejoin:
          description: The token may take over the name of a node that is not online.
          type: boolean
        revoked:
          type: boolean
        token:
          type: string
      required:
      - token
      - id
      - note
      - created
      - expires
      - rejoin
      - revoked
      - nodes
      - grpc_listen
      - host
      type: object
    Device:
      properties:
        attachment:
          $ref: "#/components/schemas/Attachment"
        class:
          $ref: "#/components/schemas/DeviceClass"
        identity:
          type: string
        model:
          description: Only the check that stands for the device sets `model` and `place`.
          type: string
        place:
          description: A new device with the same place is its replacement.
          type: string
      required:
      - class
      - identity
      - attachment
      - model
      - place
      type: object
    DeviceClass:
      enum:
      - unspecified
      - gpu
      - disk
      - filesystem
      - raid
      - sensor
      - memory_controller
      - pci
      - net
      - workload
      - zfs_pool
      - multipath
      type: string
    DiskKind:
      enum:
      - unspecified
      - nvme
      - ssd
      - hdd
      type: string
    DiskSummary:
      properties:
        endurance_days_left:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        grade:
          $ref: "#/components/schemas/Grade"
          description: The grade of the disk's `disk.smart` check.
        kind:
          anyOf:
          - $ref: "#/components/schemas/DiskKind"
          - type: "null"
        model:
          type: string
        name:
          type: string
        percentage_used:
          format: uint32
          minimum: 0
          type:
          - integer
          - "null"
        replace:
          description: >-
            The `disk.smart` check advises a new drive. A drive that is only hot, say,
            needs none.
          type: boolean
        serial:
          type: string
        size_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        slot:
          description: The disk's bay, where the kernel knows it.
          type: string
      required:
      - name
      - model
      - serial
      - slot
      - kind
      - size_bytes
      - grade
      - replace
      - percentage_used
      - endurance_days_left
      type: object
    Drain:
      description: The operator has taken the node out of service.
      properties:
        reason:
          type: string
        since:
          $ref: "#/components/schemas/Time"
      required:
      - reason
      - since
      type: object
    DrainStatus:
      properties:
        drain:
          anyOf:
          - $ref: "#/components/schemas/Drain"
          - type: "null"
        node:
          type: string
        runs:
          description: The ids of the runs that are still there.
          items:
            type: string
          type: array
      required:
      - node
      - drain
      - runs
      type: object
    Enrolment:
      description: A name that waits for an operator.
      properties:
        claims:
          items:
            $ref: "#/components/schemas/Claim"
          type: array
        node:
          type: string
        removed:
          type: boolean
      required:
      - node
      - removed
      - claims
      type: object
    EnrolmentPage:
      properties:
        enrolments:
          items:
            $ref: "#/components/schemas/Enrolment"
          type: array
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
      required:
      - enrolments
      - next_cursor
      type: object
    EntryState:
      enum:
      - waiting
      - testing
      - landed
      - ejected
      type: string
    Error:
      properties:
        error:
          type: string
      required:
      - error
      type: object
    Event:
      oneOf:
      - description: >-
          A check's grade changed. `from` is null for a new check, and `to` for one that
          is gone.
        properties:
          check:
            type: string
          from:
            anyOf:
            - $ref: "#/components/schemas/Grade"
            - type: "null"
          identity:
            type: string
          kind:
            const: grade
            type: string
          subject:
            type: string
          to:
            anyOf:
            - $ref: "#/components/schemas/Grade"
            - type: "null"
        required:
        - kind
        - check
        - subject
        - identity
        - from
        - to
        type: object
      - description: A node's state changed.
        properties:
          from:
            $ref: "#/components/schemas/State"
          kind:
            const: state
            type: string
          to:
            $ref: "#/components/schemas/State"
        required:
        - kind
        - from
        - to
        type: object
      - description: An agent lost events. `dropped` is null if it could not count them.
        properties:
          dropped:
            format: uint64
            minimum: 0
            type:
            - integer
            - "null"
          kind:
            const: gap
            type: string
        required:
        - kind
        - dropped
        type: object
      - description: An alarm of the aggregator began or ended.
        properties:
          firing:
            type: boolean
          kind:
            const: alarm
            type: string
          name:
            type: string
        required:
        - kind
        - name
        - firing
        type: object
      - description: A silence ended, and what it covered is still wrong.
        properties:
          check:
            description: Absent, like `grade`, for a node that is still lost.
            type:
            - string
            - "null"
          grade:
            anyOf:
            - $ref: "#/components/schemas/Grade"
            - type: "null"
          kind:
            const: reminder
            type: string
        required:
        - kind
        type: object
      - description: A drive, a GPU or a NIC came or went.
        properties:
          change:
            $ref: "#/components/schemas/PartChange"
          kind:
            const: part
            type: string
          serial:
            type: string
        required:
        - kind
        - serial
        - change
        type: object
      - $ref: "#/components/schemas/WorkflowChange"
        description: A workflow on a default branch, or on a schedule, went red or recovered.
        properties:
          kind:
            const: workflow
            type: string
        required:
        - kind
        type: object
      - description: An enrolment, or something that an operator did.
        properties:
          kind:
            const: note
            type: string
        required:
        - kind
        type: object
      properties:
        advice:
          type: string
        at:
          $ref: "#/components/schemas/Time"
        groups:
          description: The node's groups at the time. Only an alert has them.
          items:
            type: string
          type: array
        id:
          type: string
        labels:
          additionalProperties:
            type: string
          description: The labels of those groups.
          type: object
        node:
          description: Null for an event about the aggregator itself.
          type:
          - string
          - "null"
        silenced:
          description: A silence kept the event from raising an alert.
          type: boolean
        summary:
          type: string
      required:
      - id
      - at
      - node
      - summary
      - advice
      - silenced
      type: object
    EventPage:
      properties:
        events:
          items:
            $ref: "#/components/schemas/Event"
          type: array
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
      required:
      - events
      - next_cursor
      type: object
    Evidence:
      additionalProperties:
        type:
        - number
        - string
        - boolean
        - "null"
      description: Readings by name. The unit of a number is in its key.
      type: object
    Fault:
      description: One thing that is wrong. On a check, `key` is unique.
      properties:
        acknowledged:
          type: boolean
        advice:
          type: string
        boot_id:
          description: >-
            The boot that saw the fault. It is set only if the kernel forgets the fault at
            a reboot.
          type: string
        episode:
          description: >-
            Goes up when an acknowledged fault ends, so that its return counts as a new
            fault.
          format: uint32
          minimum: 0
          type: integer
        grade:
          $ref: "#/components/schemas/Grade"
        key:
          description: The key of the evidence that tells the fault's size.
          type: string
        kind:
          $ref: "#/components/schemas/GaugeKind"
          description: Tells which way `value` gets worse.
        latched:
          description: The fault outlasts that boot, until it is acknowledged.
          type: boolean
        parts:
          description: The members that are at fault, such as the empty slots of an array.
          items:
            type: string
          type: array
        recurring:
          description: The fault comes and goes with the load, so its return is not a new fault.
          type: boolean
        remedy:
          $ref: "#/components/schemas/Remedy"
        summary:
          type: string
        value:
          description: The fault's size, or `true` if it has none.
          type:
          - number
          - string
          - boolean
          - "null"
      required:
      - key
      - grade
      - summary
      - advice
      - remedy
      - kind
      - parts
      - boot_id
      - latched
      - recurring
      - episode
      - acknowledged
      type: object
    FileVersion:
      properties:
        digest:
          description: The start of the text's SHA-256.
          type: string
        group:
          type: string
      required:
      - group
      - digest
      type: object
    Gauge:
      description: A key of a check's evidence, with the levels at which it alarms.
      properties:
        fail:
          format: double
          type:
          - number
          - "null"
        key:
          type: string
        kind:
          $ref: "#/components/schemas/GaugeKind"
        warn:
          format: double
          type:
          - number
          - "null"
      required:
      - key
      - kind
      type: object
    GaugeKind:
      description: |-
        - `level`: The value goes up and down, and high is bad.
        - `reserve`: The value goes up and down, and low is bad.
        - `counter`: The value only grows, over the device's life.
        - `boot_counter`: The value only grows, and starts again at boot.
      enum:
      - level
      - reserve
      - counter
      - boot_counter
      type: string
    GpuSummary:
      properties:
        driver:
          type: string
        memory_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        model:
          type: string
        render:
          type: boolean
      required:
      - model
      - driver
      - render
      - memory_bytes
      type: object
    Grade:
      description: |-
        The result of a check.

        Unknown is zero, so that a grade from a newer agent is never taken for a pass.
        - `unknown`: The subject exists, but could not be read.
        - `skip`: This host has no such thing.
      enum:
      - pass
      - warn
      - fail
      - unknown
      - skip
      type: string
    Group:
      properties:
        behind:
          description: The nodes that should have one of the group's files, and do not.
          items:
            $ref: "#/components/schemas/Behind"
          type: array
        expect:
          description: The digest of the group's profile.
          type:
          - string
          - "null"
        labels:
          additionalProperties:
            type: string
          type: object
        name:
          type: string
        nodes:
          description: How many nodes are in the group.
          format: uint
          minimum: 0
          type: integer
        patterns:
          items:
            type: string
          type: array
        policy:
          description: The digest of the group's policy.
          type:
          - string
          - "null"
      required:
      - name
      - patterns
      - labels
      - policy
      - expect
      - nodes
      - behind
      type: object
    GroupList:
      properties:
        groups:
          items:
            $ref: "#/components/schemas/Group"
          type: array
      required:
      - groups
      type: object
    Hardware:
      properties:
        arch:
          description: What `uname -m` prints. Empty if the agent is too old to send it.
          type: string
        cpu_model:
          type: string
        cpu_threads:
          format: uint32
          minimum: 0
          type:
          - integer
          - "null"
        disks:
          items:
            $ref: "#/components/schemas/DiskSummary"
          type: array
        gpus:
          description: The GPUs that can render or compute.
          items:
            $ref: "#/components/schemas/GpuSummary"
          type: array
        kernel:
          type: string
        memory_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        serials:
          description: The serial numbers of the machine and of its parts.
          items:
            type: string
          type: array
      required:
      - cpu_model
      - cpu_threads
      - memory_bytes
      - kernel
      - arch
      - gpus
      - disks
      - serials
      type: object
    Hold:
      description: What is held back after a restore.
      properties:
        messages:
          format: uint32
          minimum: 0
          type: integer
        queued_pulls:
          format: uint
          minimum: 0
          type: integer
        reason:
          type: string
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type: array
        since:
          $ref: "#/components/schemas/Time"
      required:
      - since
      - reason
      - runs
      - messages
      - queued_pulls
      type: object
    HoldAnswer:
      properties:
        hold:
          anyOf:
          - $ref: "#/components/schemas/Hold"
          - type: "null"
      required:
      - hold
      type: object
    LoginLink:
      properties:
        expires:
          $ref: "#/components/schemas/Time"
        url:
          type: string
      required:
      - url
      - expires
      type: object
    NewAcknowledgement:
      additionalProperties: false
      properties:
        check:
          description: A check's id, or the part before its dot.
          type: string
        reason:
          type: string
        subject:
          description: A check's subject or identity.
          type:
          - string
          - "null"
      required:
      - check
      - reason
      type: object
    NewDrain:
      additionalProperties: false
      properties:
        reason:
          type: string
      required:
      - reason
      type: object
    NewQuarantine:
      additionalProperties: false
      properties:
        duration:
          anyOf:
          - $ref: "#/components/schemas/Span"
          - type: "null"
          default: null
          description: Without a duration, the quarantine lasts until the node is released.
        reason:
          default: null
          type:
          - string
          - "null"
      type: object
    NewRun:
      additionalProperties: false
      properties:
        inputs:
          additionalProperties:
            type: string
          type: object
        ref:
          type:
          - string
          - "null"
        repo:
          type: string
        workflow:
          type: string
      required:
      - repo
      - workflow
      type: object
    NewSilence:
      additionalProperties: false
      properties:
        check:
          description: A check's id, or the part before its dot.
          type:
          - string
          - "null"
        duration:
          $ref: "#/components/schemas/Span"
          description: How long the silence lasts.
        node:
          description: A name or a glob.
          type:
          - string
          - "null"
        reason:
          type: string
        subject:
          description: A check's subject or identity.
          type:
          - string
          - "null"
      required:
      - duration
      - reason
      type: object
    NewToken:
      additionalProperties: false
      properties:
        expires_in:
          $ref: "#/components/schemas/Span"
          description: How long agents may join with the token.
        note:
          default: ""
          type: string
        rejoin:
          default: false
          type: boolean
      required:
      - expires_in
      type: object
    Node:
      properties:
        agent_version:
          type: string
        awaits_approval:
          description: The node is away, and a new key asks for its name.
          type: boolean
        connected:
          description: Whether the agent has a stream open. An online node may be between two streams.
          type: boolean
        drain:
          anyOf:
          - $ref: "#/components/schemas/Drain"
          - type: "null"
        ephemeral:
          type: boolean
        grade:
          $ref: "#/components/schemas/Grade"
          description: "`unknown` unless the node is online."
        groups:
          items:
            type: string
          type: array
        hardware:
          $ref: "#/components/schemas/Hardware"
        labels:
          additionalProperties:
            type: string
          type: object
        last_grade:
          $ref: "#/components/schemas/Grade"
          description: The grade when the node was last seen.
        last_seen:
          $ref: "#/components/schemas/Time"
        name:
          type: string
        policy:
          $ref: "#/components/schemas/PolicySummary"
        problems:
          description: The checks that warned or failed when the node was last seen, worst first.
          items:
            $ref: "#/components/schemas/Check"
          type: array
        proof:
          anyOf:
          - $ref: "#/components/schemas/ProofSummary"
          - type: "null"
          description: Null unless one of the node's groups names a proof.
        silenced:
          description: A silence covers the whole node.
          type: boolean
        state:
          $ref: "#/components/schemas/State"
        unknown:
          description: How many checks could not be read.
          format: uint32
          minimum: 0
          type: integer
      required:
      - name
      - grade
      - unknown
      - state
      - last_seen
      - last_grade
      - connected
      - ephemeral
      - silenced
      - agent_version
      - awaits_approval
      - drain
      - groups
      - labels
      - policy
      - proof
      - problems
      - hardware
      type: object
    NodeDetail:
      properties:
        acknowledged:
          items:
            $ref: "#/components/schemas/Acknowledged"
          type: array
        agent_version:
          type: string
        awaits_approval:
          description: The node is away, and a new key asks for its name.
          type: boolean
        checks:
          description: Worst first.
          items:
            $ref: "#/components/schemas/Check"
          type: array
        connected:
          description: Whether the agent has a stream open. An online node may be between two streams.
          type: boolean
        drain:
          anyOf:
          - $ref: "#/components/schemas/Drain"
          - type: "null"
        ephemeral:
          type: boolean
        facts:
          additionalProperties: true
          description: What the agent measured. This is informational, and its fields may change.
          type: object
        grade:
          $ref: "#/components/schemas/Grade"
          description: "`unknown` unless the node is online."
        groups:
          items:
            type: string
          type: array
        hardware:
          $ref: "#/components/schemas/Hardware"
        labels:
          additionalProperties:
            type: string
          type: object
        last_grade:
          $ref: "#/components/schemas/Grade"
          description: The grade when the node was last seen.
        last_seen:
          $ref: "#/components/schemas/Time"
        name:
          type: string
        policy:
          $ref: "#/components/schemas/PolicySummary"
        problems:
          description: The checks that warned or failed when the node was last seen, worst first.
          items:
            $ref: "#/components/schemas/Check"
          type: array
        proof:
          anyOf:
          - $ref: "#/components/schemas/ProofSummary"
          - type: "null"
          description: Null unless one of the node's groups names a proof.
        silenced:
          description: A silence covers the whole node.
          type: boolean
        silences:
          items:
            $ref: "#/components/schemas/Silence"
          type: array
        stale:
          description: The checks and facts are from `last_seen`, and may no longer hold.
          type: boolean
        state:
          $ref: "#/components/schemas/State"
        unknown:
          description: How many checks could not be read.
          format: uint32
          minimum: 0
          type: integer
      required:
      - name
      - grade
      - unknown
      - state
      - last_seen
      - last_grade
      - connected
      - ephemeral
      - silenced
      - agent_version
      - awaits_approval
      - drain
      - groups
      - labels
      - policy
      - proof
      - problems
      - hardware
      - stale
      - checks
      - facts
      - acknowledged
      - silences
      type: object
    NodePage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        nodes:
          items:
            $ref: "#/components/schemas/Node"
          type: array
      required:
      - nodes
      - next_cursor
      type: object
    NodeState:
      description: The worst that was seen of a node over some time.
      properties:
        cpu_pressure_percent:
          format: double
          type:
          - number
          - "null"
        grade:
          $ref: "#/components/schemas/Grade"
        io_pressure_percent:
          format: double
          type:
          - number
          - "null"
        memory_available_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        memory_pressure_percent:
          format: double
          type:
          - number
          - "null"
        problems:
          items:
            $ref: "#/components/schemas/Problem"
          type: array
        state:
          $ref: "#/components/schemas/State"
        temperature_celsius:
          format: double
          type:
          - number
          - "null"
      required:
      - state
      - grade
      - problems
      - cpu_pressure_percent
      - memory_pressure_percent
      - io_pressure_percent
      - temperature_celsius
      - memory_available_bytes
      type: object
    Part:
      description: A drive, GPU or NIC, described as in its last stay.
      properties:
        board_serial:
          description: The number on the board of an NVIDIA GPU.
          type: string
        firmware:
          type: string
        grade:
          $ref: "#/components/schemas/Grade"
          description: |-
            The worst of the faults that the part has, or had when it was removed. `unknown` if it was
            never read.
        kind:
          $ref: "#/components/schemas/PartKind"
        model:
          type: string
        name:
          description: The kernel's name for the part.
          type: string
        node:
          type: string
        serial:
          description: >-
            For a NIC, the address that its maker gave the port. For an NVIDIA GPU, the
            UUID.
          type: string
        size_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        slot:
          description: The part's bay, slot or PCI address.
          type: string
        state:
          $ref: "#/components/schemas/PartState"
        stays:
          description: Oldest first.
          items:
            $ref: "#/components/schemas/Stay"
          type: array
      required:
      - kind
      - serial
      - board_serial
      - model
      - firmware
      - size_bytes
      - name
      - slot
      - node
      - state
      - grade
      - stays
      type: object
    PartChange:
      enum:
      - fitted
      - removed
      type: string
    PartFault:
      properties:
        check:
          type: string
        ended:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        grade:
          $ref: "#/components/schemas/Grade"
          description: The worst grade that the fault reached.
        key:
          type: string
        since:
          $ref: "#/components/schemas/Time"
        summary:
          description: The last summary at that grade.
          type: string
      required:
      - check
      - key
      - grade
      - summary
      - since
      - ended
      type: object
    PartKind:
      enum:
      - drive
      - gpu
      - nic
      type: string
    PartPage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        parts:
          items:
            $ref: "#/components/schemas/Part"
          type: array
      required:
      - parts
      - next_cursor
      type: object
    PartState:
      enum:
      - fitted
      - removed
      type: string
    Pause:
      properties:
        base_ref:
          type: string
        reason:
          type: string
        repo:
          type: string
      required:
      - repo
      - base_ref
      - reason
      type: object
    Pipeline:
      properties:
        created_at:
          $ref: "#/components/schemas/Time"
        event:
          $ref: "#/components/schemas/Trigger"
        id:
          type: string
        number:
          description: Pipelines count from 1 in each repository.
          format: uint64
          minimum: 0
          type: integer
        pull:
          type:
          - string
          - "null"
        ref:
          type: string
        repo:
          type: string
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type: array
        sha:
          type: string
        status:
          $ref: "#/components/schemas/Status"
        workflows:
          description: Each workflow comes after those that it waits for.
          items:
            $ref: "#/components/schemas/Workflow"
          type: array
      required:
      - id
      - repo
      - number
      - event
      - ref
      - pull
      - sha
      - status
      - created_at
      - workflows
      - runs
      type: object
    PipelinePage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        pipelines:
          items:
            $ref: "#/components/schemas/Pipeline"
          type: array
      required:
      - pipelines
      - next_cursor
      type: object
    Placement:
      properties:
        nodes:
          description: The nodes that placement bars or avoids.
          items:
            $ref: "#/components/schemas/Standing"
          type: array
        observe_only:
          description: >-
            Only `needs` and the operator's own quarantines are applied. The other rules
            are only shown.
          type: boolean
        overruled:
          description: The rules that are not applied, since they would exclude too much of the fleet.
          items:
            type: string
          type: array
        without_agent:
          description: Runs have lately landed on these nodes, which have no agent of their name.
          items:
            type: string
          type: array
      required:
      - observe_only
      - nodes
      - overruled
      - without_agent
      type: object
    Point:
      properties:
        at:
          $ref: "#/components/schemas/Time"
        last:
          format: float
          type: number
        max:
          format: float
          type: number
        mean:
          format: float
          type: number
        min:
          format: float
          type: number
        seconds:
          description: The length of the time that the point sums up.
          format: uint32
          minimum: 0
          type: integer
      required:
      - at
      - seconds
      - min
      - mean
      - max
      - last
      type: object
    PolicyState:
      description: |-
        Whether a node has what its groups give it now.
        - `pending`: The node's agent has not reported since the files changed.
        - `unsupported`: The node's agent is too old to take a group's files.
      enum:
      - in_force
      - refused
      - pending
      - unsupported
      type: string
    PolicySummary:
      description: What a node's checks are graded by, as its agent last said.
      properties:
        expect:
          anyOf:
          - $ref: "#/components/schemas/FileVersion"
          - type: "null"
          description: The group's profile that is in force.
        overridden:
          description: The keys of the group's policy to which the node's own gives another value.
          items:
            type: string
          type: array
        own_expect:
          type: boolean
        own_policy:
          type: boolean
        policy:
          anyOf:
          - $ref: "#/components/schemas/FileVersion"
          - type: "null"
          description: The group's policy that is in force.
        problem:
          description: Why a file is not in force.
          type:
          - string
          - "null"
        state:
          $ref: "#/components/schemas/PolicyState"
      required:
      - state
      - policy
      - expect
      - own_policy
      - own_expect
      - overridden
      - problem
      type: object
    Problem:
      description: A check that warns or fails.
      properties:
        check:
          type: string
        grade:
          $ref: "#/components/schemas/Grade"
        subject:
          type: string
        summary:
          type: string
      required:
      - check
      - subject
      - grade
      - summary
      type: object
    ProofCause:
      enum:
      - enrolment
      - repair
      - reinstall
      type: string
    ProofSummary:
      description: Where a node stands with its proof.
      properties:
        owed:
          anyOf:
          - $ref: "#/components/schemas/ProofCause"
          - type: "null"
          description: Why the node owes a proof. While it owes one, it takes no run.
        passed_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        seconds:
          format: double
          type:
          - number
          - "null"
      required:
      - owed
      - passed_at
      - seconds
      type: object
    PullChoice:
      additionalProperties: false
      properties:
        head_sha:
          description: The commit that the person saw and approves. The default is the current head.
          type:
          - string
          - "null"
        pull:
          type: string
      required:
      - pull
      type: object
    Quarantine:
      properties:
        by:
          $ref: "#/components/schemas/QuarantinedBy"
        next_probation:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        reason:
          type: string
        since:
          $ref: "#/components/schemas/Time"
        until:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
      required:
      - by
      - reason
      - since
      - until
      - next_probation
      type: object
    QuarantinedBy:
      enum:
      - operator
      - outcomes
      type: string
    Queue:
      properties:
        entries:
          items:
            $ref: "#/components/schemas/QueueEntry"
          type: array
        next_cursor:
          type:
          - string
          - "null"
        paused:
          items:
            $ref: "#/components/schemas/Pause"
          type: array
      required:
      - entries
      - paused
      - next_cursor
      type: object
    QueueAdded:
      properties:
        entries:
          items:
            $ref: "#/components/schemas/QueueEntry"
          type: array
      required:
      - entries
      type: object
    QueueAddition:
      additionalProperties: false
      properties:
        pulls:
          items:
            $ref: "#/components/schemas/PullChoice"
          type: array
        repo:
          type: string
      required:
      - repo
      - pulls
      type: object
    QueueEntry:
      properties:
        base_ref:
          type: string
        batch_ref:
          description: The ref of the last batch that the entry was in.
          type:
          - string
          - "null"
        created_at:
          $ref: "#/components/schemas/Time"
        finished_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        head_sha:
          description: The commit that the entry is pinned to.
          type: string
        id:
          type: string
        landed_sha:
          type:
          - string
          - "null"
        pull:
          type: string
        queued_by:
          type: string
        reason:
          type:
          - string
          - "null"
        repo:
          type: string
        state:
          $ref: "#/components/schemas/EntryState"
        title:
          type:
          - string
          - "null"
      required:
      - id
      - repo
      - pull
      - title
      - base_ref
      - head_sha
      - state
      - reason
      - queued_by
      - batch_ref
      - landed_sha
      - created_at
      - finished_at
      type: object
    Remark:
      description: A piece of evidence, or a hint.
      properties:
        kind:
          type: string
        summary:
          type: string
      required:
      - kind
      - summary
      type: object
    Remedy:
      description: |-
        - `other`: There is no standard remedy. See the advice.
        - `replace`: The device is to be replaced: now, soon, or if its fault is confirmed.
      enum:
      - other
      - replace
      type: string
    Repo:
      properties:
        last_webhook_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
          description: When a signed webhook last came, since the aggregator started.
        name:
          type: string
      required:
      - name
      - last_webhook_at
      type: object
    Repos:
      properties:
        repos:
          items:
            $ref: "#/components/schemas/Repo"
          type: array
      required:
      - repos
      type: object
    Right:
      enum:
      - read
      - write
      type: string
    Run:
      properties:
        attempts:
          format: uint32
          minimum: 0
          type: integer
        author:
          description: >-
            The author of `head_sha`, as `NAME <ADDRESS>`. Null in a run that release 0.1
            recorded.
          type:
          - string
          - "null"
        base_ref:
          description: The branch that a pull or a batch was merged onto, at `base_sha`.
          type:
          - string
          - "null"
        base_sha:
          type:
          - string
          - "null"
        cause:
          anyOf:
          - $ref: "#/components/schemas/Cause"
          - type: "null"
        cell:
          description: The name of the run's cell, if its workflow has a matrix.
          type:
          - string
          - "null"
        created_at:
          $ref: "#/components/schemas/Time"
        event:
          $ref: "#/components/schemas/Trigger"
        finished_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        head_branch:
          description: The branch that a pull comes from.
          type:
          - string
          - "null"
        head_sha:
          type: string
        id:
          type: string
        inputs:
          additionalProperties:
            type: string
          description: The inputs that a start by hand was given.
          type: object
        matrix:
          additionalProperties:
            type: string
          description: The values of the run's cell.
          type: object
        node:
          type:
          - string
          - "null"
        passed:
          description: |-
            The run succeeded, or was skipped with no need to run. A run that was skipped because
            another did not pass has not passed either.
          type: boolean
        pipeline:
          type: string
        pull:
          type:
          - string
          - "null"
        pulls:
          description: The pulls of a batch.
          items:
            type: string
          type: array
        reason:
          type:
          - string
          - "null"
        ref:
          type: string
        repo:
          type: string
        sha:
          description: The commit that is tested.
          type: string
        started_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        status:
          $ref: "#/components/schemas/Status"
        subject:
          description: The subject of `head_sha`. Null in a run that release 0.1 recorded.
          type:
          - string
          - "null"
        workflow:
          type: string
      required:
      - id
      - pipeline
      - repo
      - workflow
      - cell
      - matrix
      - inputs
      - event
      - ref
      - pull
      - sha
      - head_sha
      - subject
      - author
      - head_branch
      - pulls
      - base_ref
      - base_sha
      - status
      - passed
      - cause
      - reason
      - node
      - attempts
      - created_at
      - started_at
      - finished_at
      type: object
    RunDetail:
      properties:
        actions:
          description: What people did to the run, oldest first.
          items:
            $ref: "#/components/schemas/Action"
          type: array
        attempt_history:
          items:
            $ref: "#/components/schemas/Attempt"
          type: array
        attempts:
          format: uint32
          minimum: 0
          type: integer
        author:
          description: >-
            The author of `head_sha`, as `NAME <ADDRESS>`. Null in a run that release 0.1
            recorded.
          type:
          - string
          - "null"
        base_ref:
          description: The branch that a pull or a batch was merged onto, at `base_sha`.
          type:
          - string
          - "null"
        base_sha:
          type:
          - string
          - "null"
        cause:
          anyOf:
          - $ref: "#/components/schemas/Cause"
          - type: "null"
        cell:
          description: The name of the run's cell, if its workflow has a matrix.
          type:
          - string
          - "null"
        created_at:
          $ref: "#/components/schemas/Time"
        event:
          $ref: "#/components/schemas/Trigger"
        evidence:
          description: Why the run has its `cause`.
          items:
            $ref: "#/components/schemas/Remark"
          type: array
        finished_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        head_branch:
          description: The branch that a pull comes from.
          type:
          - string
          - "null"
        head_sha:
          type: string
        hints:
          items:
            $ref: "#/components/schemas/Remark"
          type: array
        id:
          type: string
        inputs:
          additionalProperties:
            type: string
          description: The inputs that a start by hand was given.
          type: object
        matrix:
          additionalProperties:
            type: string
          description: The values of the run's cell.
          type: object
        node:
          type:
          - string
          - "null"
        passed:
          description: |-
            The run succeeded, or was skipped with no need to run. A run that was skipped because
            another did not pass has not passed either.
          type: boolean
        pipeline:
          type: string
        pull:
          type:
          - string
          - "null"
        pulls:
          description: The pulls of a batch.
          items:
            type: string
          type: array
        reason:
          type:
          - string
          - "null"
        ref:
          type: string
        repo:
          type: string
        sha:
          description: The commit that is tested.
          type: string
        started_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        status:
          $ref: "#/components/schemas/Status"
        subject:
          description: The subject of `head_sha`. Null in a run that release 0.1 recorded.
          type:
          - string
          - "null"
        workflow:
          type: string
      required:
      - id
      - pipeline
      - repo
      - workflow
      - cell
      - matrix
      - inputs
      - event
      - ref
      - pull
      - sha
      - head_sha
      - subject
      - author
      - head_branch
      - pulls
      - base_ref
      - base_sha
      - status
      - passed
      - cause
      - reason
      - node
      - attempts
      - created_at
      - started_at
      - finished_at
      - evidence
      - hints
      - attempt_history
      - actions
      type: object
    RunPage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        runs:
          items:
            $ref: "#/components/schemas/Run"
          type: array
      required:
      - runs
      - next_cursor
      type: object
    Sample:
      description: What the attempt used since the sample before.
      properties:
        at:
          $ref: "#/components/schemas/Time"
        cpu_cores:
          format: double
          type:
          - number
          - "null"
        working_set_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
      required:
      - at
      - cpu_cores
      - working_set_bytes
      type: object
    SealingKey:
      properties:
        key:
          description: An age recipient.
          type: string
      required:
      - key
      type: object
    Secret:
      description: A secret's name and its grant, never its value.
      properties:
        name:
          type: string
        pulls:
          description: The team's own pulls onto those refs get it too.
          type: boolean
        refs:
          description: The refs that get the secret. If there are none, only the default branch does.
          items:
            type: string
          type: array
        refused:
          description: Why a sealed file grants nothing.
          type:
          - string
          - "null"
        repo:
          description: >-
            The repository that gets the secret. For one of the operator's secrets, this is
            a pattern.
          type: string
        source:
          $ref: "#/components/schemas/SecretSource"
      required:
      - name
      - source
      - repo
      - refs
      - pulls
      - refused
      type: object
    SecretPage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        secrets:
          items:
            $ref: "#/components/schemas/Secret"
          type: array
      required:
      - secrets
      - next_cursor
      type: object
    SecretSource:
      enum:
      - operator
      - sealed
      type: string
    Series:
      properties:
        check:
          type: string
        identity:
          type: string
        key:
          description: The key in the check's evidence.
          type: string
        points:
          description: Oldest first.
          items:
            $ref: "#/components/schemas/Point"
          type: array
        serial:
          description: >-
            The serial of the part that is measured. A new part in the same place starts a
            new series.
          type: string
        subject:
          description: The check's latest subject.
          type: string
      required:
      - check
      - identity
      - subject
      - key
      - serial
      - points
      type: object
    SeriesList:
      properties:
        series:
          items:
            $ref: "#/components/schemas/Series"
          type: array
      required:
      - series
      type: object
    Silence:
      description: Holds back the alerts of a node or a check for a time.
      properties:
        check:
          description: A check's id, or the part before its dot.
          type:
          - string
          - "null"
        drain:
          description: The silence lasts until its node is undrained, whatever `until` says.
          type: boolean
        id:
          type: string
        node:
          description: Null for every node.
          type:
          - string
          - "null"
        reason:
          type: string
        since:
          $ref: "#/components/schemas/Time"
        subject:
          description: A check's subject or identity.
          type:
          - string
          - "null"
        until:
          $ref: "#/components/schemas/Time"
      required:
      - id
      - node
      - check
      - subject
      - reason
      - since
      - until
      - drain
      type: object
    SilencePage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        silences:
          items:
            $ref: "#/components/schemas/Silence"
          type: array
      required:
      - silences
      - next_cursor
      type: object
    Size:
      description: What the workflow, or the operator's size, asked for.
      properties:
        cpu_cores:
          format: double
          type:
          - number
          - "null"
        memory_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        memory_limit_bytes:
          format: uint64
          minimum: 0
          type: integer
      required:
      - cpu_cores
      - memory_bytes
      - memory_limit_bytes
      type: object
    Span:
      description: A length of time, such as `2h` or `7d`.
      type: string
    Standing:
      description: Which runs a node gets, and why.
      properties:
        node:
          type: string
        quarantine:
          anyOf:
          - $ref: "#/components/schemas/Quarantine"
          - type: "null"
        reasons:
          items:
            type: string
          type: array
        takes:
          $ref: "#/components/schemas/Takes"
      required:
      - node
      - takes
      - reasons
      - quarantine
      type: object
    State:
      enum:
      - online
      - lost
      - left
      type: string
    Status:
      enum:
      - queued
      - running
      - success
      - failure
      - error
      - skipped
      - cancelled
      type: string
    Stay:
      description: The time that a part spent in one node.
      properties:
        board_serial:
          description: The number on the board of an NVIDIA GPU.
          type: string
        faults:
          description: Oldest first.
          items:
            $ref: "#/components/schemas/PartFault"
          type: array
        firmware:
          type: string
        first_seen:
          $ref: "#/components/schemas/Time"
        identity:
          description: The `identity` that the part's checks have.
          type: string
        inherited:
          description: The check and key of each fault that the part before this one left in its place.
          items:
            items:
              type: string
            maxItems: 2
            minItems: 2
            type: array
          type: array
        kind:
          $ref: "#/components/schemas/PartKind"
        last_seen:
          $ref: "#/components/schemas/Time"
        model:
          type: string
        name:
          description: The kernel's name for the part.
          type: string
        node:
          type: string
        read_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        reading:
          $ref: "#/components/schemas/Evidence"
          description: The last value of each thing that was measured.
        removed:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
          description: When the node first reported without the part.
        serial:
          description: >-
            For a NIC, the address that its maker gave the port. For an NVIDIA GPU, the
            UUID.
          type: string
        size_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        slot:
          description: The part's bay, slot or PCI address.
          type: string
      required:
      - node
      - kind
      - serial
      - board_serial
      - model
      - firmware
      - size_bytes
      - name
      - slot
      - identity
      - first_seen
      - last_seen
      - removed
      - faults
      - reading
      - read_at
      type: object
    Step:
      properties:
        exit_code:
          format: uint8
          maximum: 255
          minimum: 0
          type:
          - integer
          - "null"
        failed_command:
          type:
          - string
          - "null"
        failed_line:
          description: The line of the script that failed, counted from 1.
          format: uint32
          minimum: 0
          type:
          - integer
          - "null"
        finished_at:
          anyOf:
          - $ref: "#/components/schemas/Time"
          - type: "null"
        log_end:
          description: The byte offset at which the step ends in the run's log.
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        log_start:
          description: The byte offset at which the step begins in the run's log.
          format: uint64
          minimum: 0
          type: integer
        name:
          type: string
        node_state:
          anyOf:
          - $ref: "#/components/schemas/NodeState"
          - type: "null"
          description: Null if the node has no agent.
        number:
          description: Steps count from 1, and `stop` is 0.
          format: uint
          minimum: 0
          type: integer
        script:
          type:
          - string
          - "null"
        started_at:
          $ref: "#/components/schemas/Time"
        status:
          $ref: "#/components/schemas/Status"
        usage:
          $ref: "#/components/schemas/Usage"
      required:
      - number
      - name
      - status
      - exit_code
      - script
      - failed_line
      - failed_command
      - started_at
      - finished_at
      - log_start
      - log_end
      - usage
      - node_state
      type: object
    Takes:
      description: |-
        Which runs a node gets.
        - `last`: Runs go there when no other node has room.
      enum:
      - all
      - no_gpu
      - none
      - monitor_only
      - last
      type: string
    Test:
      properties:
        evidence:
          description: Why the test has its `label`.
          type:
          - string
          - "null"
        file:
          type:
          - string
          - "null"
        label:
          anyOf:
          - $ref: "#/components/schemas/TestLabel"
          - type: "null"
          description: What the test's history says of a failure.
        line:
          format: uint32
          minimum: 0
          type:
          - integer
          - "null"
        message:
          type:
          - string
          - "null"
        name:
          type: string
        seconds:
          format: double
          type:
          - number
          - "null"
        status:
          $ref: "#/components/schemas/TestStatus"
        suite:
          type: string
      required:
      - suite
      - name
      - status
      - message
      - seconds
      - file
      - line
      - label
      - evidence
      type: object
    TestLabel:
      enum:
      - new
      - base
      - flaky
      - node
      - hardware
      - unknown
      type: string
    TestStatus:
      enum:
      - passed
      - failed
      - skipped
      type: string
    Tests:
      properties:
        failed:
          format: uint
          minimum: 0
          type: integer
        passed:
          format: uint
          minimum: 0
          type: integer
        problems:
          description: Each problem names a report that was not read, and says why.
          items:
            type: string
          type: array
        skipped:
          format: uint
          minimum: 0
          type: integer
        tests:
          items:
            $ref: "#/components/schemas/Test"
          type: array
      required:
      - passed
      - failed
      - skipped
      - problems
      - tests
      type: object
    Time:
      description: A point in time, in the format of RFC 3339.
      format: date-time
      type: string
    Token:
      description: A join token, without its secret.
      properties:
        created:
          $ref: "#/components/schemas/Time"
        expires:
          $ref: "#/components/schemas/Time"
        id:
          type: string
        nodes:
          description: How many of the current nodes enrolled with the token.
          format: uint
          minimum: 0
          type: integer
        note:
          type: string
        rejoin:
          description: The token may take over the name of a node that is not online.
          type: boolean
        revoked:
          type: boolean
      required:
      - id
      - note
      - created
      - expires
      - rejoin
      - revoked
      - nodes
      type: object
    TokenPage:
      properties:
        next_cursor:
          description: Null on the last page.
          type:
          - string
          - "null"
        tokens:
          items:
            $ref: "#/components/schemas/Token"
          type: array
      required:
      - tokens
      - next_cursor
      type: object
    Trigger:
      enum:
      - push
      - pull
      - batch
      - asked
      - schedule
      type: string
    Usage:
      properties:
        cpu_seconds:
          format: double
          type:
          - number
          - "null"
        oom_kills:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        peak_memory_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        peak_processes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        peak_working_set_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        read_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        throttled_percent:
          format: double
          type:
          - number
          - "null"
        written_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
      required:
      - cpu_seconds
      - throttled_percent
      - peak_working_set_bytes
      - peak_memory_bytes
      - read_bytes
      - written_bytes
      - peak_processes
      - oom_kills
      type: object
    Version:
      properties:
        commit:
          type: string
        version:
          type: string
      required:
      - commit
      - version
      type: object
    Viewer:
      description: Whose token or login a request has.
      oneOf:
      - properties:
          role:
            const: operator
            type: string
        required:
        - role
        type: object
      - properties:
          role:
            const: reader
            type: string
        required:
        - role
        type: object
      - description: Someone who has logged in with a forge, and who sees only these repositories.
        properties:
          name:
            type: string
          repos:
            additionalProperties:
              $ref: "#/components/schemas/Right"
            type: object
          role:
            const: person
            type: string
        required:
        - role
        - name
        - repos
        type: object
    Workflow:
      properties:
        after:
          items:
            type: string
          type: array
        name:
          type: string
        passed:
          type: boolean
        status:
          $ref: "#/components/schemas/Status"
          description: The status of all the workflow's cells together.
      required:
      - name
      - after
      - status
      - passed
      type: object
    WorkflowChange:
      properties:
        branch:
          type: string
        event:
          enum:
          - push
          - schedule
          type: string
        red:
          type: boolean
        repo:
          type: string
        run:
          type: string
        sha:
          type: string
        url:
          type:
          - string
          - "null"
        workflow:
          type: string
      required:
      - repo
      - workflow
      - branch
      - event
      - sha
      - run
      - url
      - red
      type: object
    Workload:
      description: The whole pod with its services, as the node's agent last saw it.
      properties:
        container_id:
          type:
          - string
          - "null"
        cpu_pressure_percent:
          format: double
          type:
          - number
          - "null"
        cpu_seconds:
          format: double
          type:
          - number
          - "null"
        io_pressure_percent:
          format: double
          type:
          - number
          - "null"
        memory_pressure_percent:
          format: double
          type:
          - number
          - "null"
        oom_kills:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        peak_memory_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        peak_processes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        peak_working_set_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        pod_uid:
          type:
          - string
          - "null"
        read_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
        throttled_percent:
          format: double
          type:
          - number
          - "null"
        written_bytes:
          format: uint64
          minimum: 0
          type:
          - integer
          - "null"
      required:
      - pod_uid
      - container_id
      - cpu_seconds
      - throttled_percent
      - peak_working_set_bytes
      - peak_memory_bytes
      - read_bytes
      - written_bytes
      - peak_processes
      - oom_kills
      - cpu_pressure_percent
      - memory_pressure_percent
      - io_pressure_percent
      type: object
  securitySchemes:
    token:
      description: >-
        keys/operator.token or keys/read.token in the state directory, or a person's
        token
      scheme: bearer
      type: http
