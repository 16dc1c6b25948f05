ALTER TABLE accounts ADD COLUMN pause_reason TEXT NOT NULL DEFAULT 'The server asked for a pause.';
