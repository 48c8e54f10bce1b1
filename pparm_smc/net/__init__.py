"""The network that protocols run on, its transports and its meter.

A protocol sends and receives labelled arrays through a `Network`. Frames reach each party's
`Mailbox` either from threads of the same process or over `grpc/`. The label of a message also
drives the meter and the recorded view.
"""
