-- Rows as version 1 held them. Every later version must read them.
INSERT INTO nodes VALUES ('rack3-07', '{"key":"ab12","token":"0a0b","removed":false,"ephemeral":false,
  "agent_version":"0.1.0","state":"lost","last_seen":"2026-01-02T03:04:05Z","events_since":"2026-01-01T00:00:00Z",
  "acknowledged":[{"check_id":"disk.smart","identity":"S1","grade":"warn","evidence":{"media_errors":1},
    "subject":"nvme0","reason":"old","at":"2026-01-01T00:00:00Z"}],"outliers":[]}');
INSERT INTO snapshots VALUES ('rack3-07', x'120e0a0a6469736b2e736d6172742004');
INSERT INTO ledger VALUES (1, '{"tokens":[{"id":"0a0b","secret_sha256":"00","note":"","created":"2026-01-01T00:00:00Z",
  "expires":"2026-01-02T00:00:00Z","rejoin":true,"revoked":false}],
  "silences":[{"id":"01","node":"rack3-07","check":"disk","subject":null,"reason":"on order",
    "since":"2026-01-01T00:00:00Z","until":"2026-02-01T00:00:00Z"}],
  "alarms":[{"name":"disk","summary":"low","since":"2026-01-01T00:00:00Z"}],"delivered":{"ff":7}}');
INSERT INTO events VALUES (7, 'rack3-07', -5, 1767225600, 1, '{"at":"2026-01-01T00:00:00Z","node":"rack3-07","kind":"grade",
  "check":"disk.smart","subject":"nvme0","identity":"S1","from":"pass","to":"fail","summary":"read-only","advice":"","silenced":false}');
