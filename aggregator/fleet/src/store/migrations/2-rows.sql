-- Rows as version 2 added them. Every later version must read them.
INSERT INTO series VALUES ('rack3-07', 3, 'disk.smart', 'S1', 'temperature_celsius', 'nvme0');
INSERT INTO buckets VALUES ('rack3-07', 60, 1767225600, x'0a0103120c000020420000244200002842');
