"""How a submitted job gets from the proposal to the result, at the submitter and at each party.

The submitter has one stream to every party, its own included. It sends three orders, and sends
none before every party has answered the one before.

    order       each party                                      reply
    propose     checks the job against its policy               allowed
    reserve     waits until no other job runs                   turn
                reads its data, and expects its peers           ready
    start       runs the protocol, and stores the result        cost

The protocol's messages go straight from party to party, and never through the submitter. In place
of any reply, a party may send a failure. The submitter then cancels the job everywhere.
"""

from typing import TYPE_CHECKING

from pparm_smc.net.events import Progress
from pparm_smc.net.link_pb2 import Empty
from pparm_smc.net.party_pb2 import Order, Proposal, Reply
from pparm_smc.runtime.service.streams import ClientStreams, ServerStream

if TYPE_CHECKING:  # a submitter does not load the mining code
    from pparm_smc.runtime.service.served_job import ServedJob


def submitter_side(parties: ClientStreams, proposal: Proposal) -> None:
    parties.send(Order(propose=proposal))
    parties.expect("allowed")

    # All submitters reserve in the order of the names, so two jobs never wait for each other.
    parties.report(Progress("waiting for this job's turn"))
    for name in parties.names:
        parties.send(Order(reserve=Empty()), only=name)
        parties.expect("turn", only=name)
    parties.report(Progress("reading"))
    parties.expect("ready")

    parties.send(Order(start=Empty()))
    parties.expect("cost")


def party_side(submitter: ServerStream, job: "ServedJob") -> None:
    submission = job.admit(submitter.expect("propose").propose)
    submitter.send(Reply(allowed=Empty()))

    submitter.expect("reserve")
    with job.take_turn():
        submitter.send(Reply(turn=Empty()))
        # These very records are mined, whatever happens to their file meanwhile.
        with job.read_data(submission) as data, job.expect_peers(submission) as mailbox:
            submitter.send(Reply(ready=Empty()))

            submitter.expect("start")
            job.accept()
            findings, cost = job.mine(submission, data, mailbox)
        job.store_result(submission, findings, cost)
        submitter.send(job.cost_reply(cost))
