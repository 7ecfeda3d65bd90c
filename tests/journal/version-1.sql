-- A journal as version 1 stores it. Every later release must read it, so never change this file.
PRAGMA application_id = 1097429623;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE alarms (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, severity TEXT NOT NULL, cause TEXT NOT NULL,
    started REAL NOT NULL, ended REAL);
INSERT INTO "alarms" VALUES(1,'fire','critical','The interlock fire has tripped.',1772409600.0,1772409660.0);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, asked INTEGER NOT NULL, in_charge TEXT NOT NULL,
    source TEXT NOT NULL, readings TEXT NOT NULL, problems TEXT NOT NULL, running TEXT NOT NULL,
    proposed TEXT NOT NULL, result TEXT NOT NULL, reasons TEXT NOT NULL, conflicts TEXT NOT NULL);
INSERT INTO "decisions" VALUES(1,1772409600.0,1,'legacy','rules','{"room_temperature":22.5,"room_humidity":50.0,"hvac_power":2.0,"state_of_charge":50.0,"battery_power":-100.0,"module_temperatures":25.0,"module_temperatures:lowest":24.0,"module_temperatures:highest":26.0,"outdoor_temperature":10.0,"outdoor_humidity":60.0}','{}','{"cooling":0,"fan":0,"heater":0,"humidifier":0}','{"cooling":0,"fan":0,"heater":0,"humidifier":0}','{"cooling":0,"fan":0,"heater":0,"humidifier":0}','[]','[]');
CREATE TABLE events (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL);
CREATE TABLE history (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, since_s REAL NOT NULL, in_charge INTEGER NOT NULL,
    decision INTEGER NOT NULL, layout INTEGER NOT NULL, numbers BLOB NOT NULL);
INSERT INTO "history" VALUES(1,1772409600.0,0.0,0,1,3354438042,X'0000B4410000484200000040000048420000C8C20000C8410000C0410000D041000020410000704200000000000000000000000000000000');
INSERT INTO "history" VALUES(2,1772409660.0,60.0,0,1,3354438042,X'0000B4410000484200000040000048420000C8C20000C8410000C0410000D041000020410000704200000000000000000000000000000000');
CREATE TABLE layouts (id INTEGER PRIMARY KEY, names TEXT NOT NULL);
INSERT INTO "layouts" VALUES(3354438042,'{"readings": ["room_temperature", "room_humidity", "hvac_power", "state_of_charge", "battery_power", "module_temperatures", "module_temperatures:lowest", "module_temperatures:highest", "outdoor_temperature", "outdoor_humidity"], "levels": ["cooling", "fan", "heater", "humidifier"], "compressors": []}');
CREATE INDEX history_at ON history (at);
CREATE INDEX decisions_at ON decisions (at);
CREATE INDEX open_alarms ON alarms (key) WHERE ended IS NULL;
COMMIT;
