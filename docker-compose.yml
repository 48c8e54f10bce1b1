# Three parties with the synthetic data in parties/, and a job. Run it with scripts/compose.
#
# A party sees its own data, its own key and the public cards. No port is published.
#
# These parties run exact jobs unasked, as their data is made up. With real data, drop
# --allow-exact: a private job still runs, and an exact one waits for `pparm party approve`.

x-party: &party
  build:
    context: .
    args:
      BASE_IMAGE: ${PPARM_BASE_IMAGE:-python:3.13-slim}
      PIP_OPTIONS: ${PPARM_PIP_OPTIONS:-}
  entrypoint: [compose-entry, serve]
  read_only: true
  tmpfs: [/tmp]
  # The group that may read parties/, if not everyone may. scripts/compose sets it.
  group_add: ["${PPARM_DATA_GID:-10001}"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [hospitals]

x-vertical-party: &vertical-party
  <<: *party
  profiles: [vertical]
  networks: [registers]

services:
  north:
    <<: *party
    command: [north, --data, /data/north.csv, --allow-exact]
    volumes: ["./parties/north:/data:ro", "north:/party", "hospital-cards:/cards"]
  south:
    <<: *party
    command: [south, --data, /data/south.csv, --allow-exact]
    volumes: ["./parties/south:/data:ro", "south:/party", "hospital-cards:/cards"]
  west:
    <<: *party
    command: [west, --data, /data/west.csv, --allow-exact]
    volumes: ["./parties/west:/data:ro", "west:/party", "hospital-cards:/cards"]
  submit-horizontal: # acts for north
    <<: *party
    entrypoint: [compose-entry, submit]
    command: [--min-support, 5%, --min-confidence, "0.7"]
    volumes: ["./parties/north:/data:ro", "north:/party:ro"]
    depends_on: [north, south, west]
  submit-private: # acts for north, and spends part of each hospital's privacy budget
    <<: *party
    profiles: [private]
    entrypoint: [compose-entry, submit, --epsilon, "1"]
    command: [--min-support, 10%, --min-confidence, "0.7"]
    volumes: ["./parties/north:/data:ro", "north:/party:ro"]
    depends_on: [north, south, west]

  clinic:
    <<: *vertical-party
    command: [clinic, --data, /data/clinic.toml, --partition, vertical, --allow-exact]
    volumes: ["./parties/clinic:/data:ro", "clinic:/party", "register-cards:/cards"]
  pharmacy:
    <<: *vertical-party
    command: [pharmacy, --data, /data/pharmacy.toml, --partition, vertical, --allow-exact]
    volumes: ["./parties/pharmacy:/data:ro", "pharmacy:/party", "register-cards:/cards"]
  registry:
    <<: *vertical-party
    command: [registry, --data, /data/registry.toml, --partition, vertical, --allow-exact]
    volumes: ["./parties/registry:/data:ro", "registry:/party", "register-cards:/cards"]
  submit-vertical: # acts for the clinic
    <<: *vertical-party
    entrypoint: [compose-entry, submit, --partition, vertical]
    command: [--min-support, 5%, --min-confidence, "0.7"]
    volumes: ["./parties/clinic:/data:ro", "clinic:/party:ro"]
    depends_on: [clinic, pharmacy, registry]

networks:
  hospitals: { internal: true }
  registers: { internal: true }

volumes:
  north:
  south:
  west:
  hospital-cards:
  clinic:
  pharmacy:
  registry:
  register-cards:
