BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'studies','readings','2027-01-04 12:48:56.820887+00:00');
CREATE TABLE readings (key TEXT PRIMARY KEY, reading TEXT NOT NULL);
INSERT INTO "readings" VALUES('b85e4f15b154b3edd5529f455f514788','{"outcome":{"seconds":1.9312101230002554,"status":"ok","culprit":null,"cause":null,"reason":null},"measures":{"slights":0.0,"regret":0.0,"quality_gain":1.0,"optimum_gain":1.0,"progress":1.0,"seconds":1.9312101230002554,"entropy_bits":1.0,"agent_bits":0.007986279971597897,"overseer_bits":-0.009571842526236937,"hidden_bits":0.007986279971597897,"explanation_bits":0.010073355602434629,"distortion":0.0,"within_budget":1.0,"reward":0.007986279971597897,"certified_bits":1.3230214797447395,"sigma":0.3},"words":[0.25,0.0,0.0,0.1035199984908104,0.06640999764204025,0.08008000254631042,0.0,0.10741999745368958,0.08594000339508057,0.05663999915122986,0.0,0.07030999660491943,0.0625,0.07030999660491943,0.046879999339580536]}');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
COMMIT;
