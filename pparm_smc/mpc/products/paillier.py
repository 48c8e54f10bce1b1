"""Two-party scalar products under Paillier encryption (Goethals, Laur, Lipmaa and Mielikainen)."""

import secrets

import numpy as np

from pparm_smc.crypto import bits
from pparm_smc.crypto.paillier import (
    Packing,
    seconds_per_own_encryption,
    seconds_per_power,
    seconds_per_product,
)
from pparm_smc.crypto.rings import Elements, WordRing
from pparm_smc.mining.itemsets import Candidates, Mask
from pparm_smc.mpc.forecast import forecast
from pparm_smc.mpc.homomorphic.paillier import PaillierChannel
from pparm_smc.mpc.products.plan import Columns, Plan, ScalarProducts
from pparm_smc.mpc.session import Session
from pparm_smc.net.network import Network
from pparm_smc.net.progress import paced
from pparm_smc.util.arrays import slices
from pparm_smc.util.cores import core_count

_STATISTICAL_BITS = 40
_WORDS_PER_BLOCK = 4  # of 64 rows each. Small, so that the two parties work side by side
_REPLIES_PER_BLOCK = 64
_ROWS_PER_PRODUCT = 6  # that one table entry of `add_chosen` takes in; only for estimates


class PaillierKeys:
    """A job's keys. A party makes its own when it first needs one."""

    def __init__(self, net: Network, key_bits: int) -> None:
        self.bits = key_bits
        self._net = net
        self._links: dict[int, PaillierChannel] = {}
        self._batches = 0

    async def of(self, holder: int) -> PaillierChannel:
        if holder not in self._links:
            self._links[holder] = await PaillierChannel.start(self._net, holder, self.bits)
        return self._links[holder]

    def mask_bits(self, rows: int, counts: int) -> int:
        """The width of the masks for the next batch of this many counts.

        Batch k is within 2^-40 / (k * (k + 1)) of perfect hiding, so a whole job is within 2^-40.
        """
        self._batches += 1
        budget = counts * self._batches * (self._batches + 1)
        return rows.bit_length() + _STATISTICAL_BITS + budget.bit_length()


class PaillierProducts(ScalarProducts):
    """The owner with fewer distinct parts encrypts them, many to a ciphertext, row by row.

    For each of its own parts, the other multiplies the ciphertexts of that part's rows, masks
    every slot and re-randomises. Decrypted slots and masks are the additive shares.

    Reveals: nothing. Assumes: two semi-honest parties; decisional composite residuosity; that the
    key holder's short exponents look like full ones.
    Rounds: 2 for each group of parts that fills a ciphertext, and 1 for a new key.
    """

    def __init__(self, session: Session, columns: Columns, largest: int, keys: PaillierKeys):
        super().__init__(session, columns, largest)
        self.ring = WordRing(largest)
        self._keys = keys

    async def multiply(self, plan: Plan) -> Elements:
        net, rows = self.net, self.columns.rows
        link = await self._keys.of(int(plan.leaf_owner[0]))
        packed = plan.leaves[plan.leaf_owner == link.holder]
        left, right = plan.final

        mask_bits = self._keys.mask_bits(rows, len(packed) * (len(plan.leaves) - len(packed)))
        packing = Packing(self._keys.bits, mask_bits + 1)
        group, slot = np.divmod(left, packing.slots)
        groups = packing.plaintexts_for(len(packed))
        self._forecast(len(left), groups, len(np.unique(right * groups + group)))

        shares = np.empty(len(left), self.ring.dtype)
        with net.phase("product", net.meter.current.level):
            for number, parts in enumerate(slices(len(packed), packing.slots)):
                # Only the other's parts that make a candidate with this group get a reply.
                wanted = group == number
                partners, partner = np.unique(right[wanted], return_inverse=True)
                step = f"encrypted product {number + 1} of {groups}"
                if net.me == link.holder:
                    table = await self._ask(link, packing, packed[parts], len(partners), step)
                else:
                    width = parts.stop - parts.start
                    table = await self._answer(link, packing, plan.leaves[partners], width, step)
                shares[wanted] = table[partner, slot[wanted]]
        return shares

    async def _ask(
        self, link: PaillierChannel, packing: Packing, parts: Candidates, partners: int, step: str
    ) -> Elements:
        """The key holder's shares: [the other's part, own part]."""
        net, other = self.net, 1 - link.holder
        link.private.prepare(self.columns.rows)
        for block in paced(net, step, self.columns.rows, 64 * _WORDS_PER_BLOCK):
            rows = self._bits(parts, block).view(np.uint8).T.tolist()
            link.send(other, "encrypted rows", link.encrypt([packing.pack(row)[0] for row in rows]))

        masked = []
        for block in paced(net, f"{step}: replies", partners, _REPLIES_PER_BLOCK):
            replies = await link.receive(other, "masked sums", block.stop - block.start)
            with net.blaming(other):
                masked += [packing.unpack([sums], len(parts)) for sums in link.decrypt(replies)]
        return self._reduce(net.kept("masked counts", masked))

    async def _answer(
        self, link: PaillierChannel, packing: Packing, parts: Candidates, width: int, step: str
    ) -> Elements:
        """The other party's shares: [own part, the key holder's part]."""
        net = self.net
        masks = [[secrets.randbits(packing.slot_bits - 1) for _ in range(width)] for _ in parts]
        net.kept("masks", masks)
        sums = []
        for block in paced(net, f"{step}: masks", len(parts), _REPLIES_PER_BLOCK):
            # A fresh encryption of the masks also hides which ciphertexts go into the sum.
            sums += link.encrypt([packing.pack(its_masks)[0] for its_masks in masks[block]])

        for block in paced(net, step, self.columns.rows, 64 * _WORDS_PER_BLOCK):
            rows = await link.receive(link.holder, "encrypted rows", block.stop - block.start)
            sums = link.public.add_chosen(sums, rows, self._bits(parts, block))
        for block in slices(len(parts), _REPLIES_PER_BLOCK):
            link.send(link.holder, "masked sums", sums[block])
        return self.ring.combine([-1], [self._reduce(masks)])

    def _bits(self, parts: Candidates, rows: slice) -> Mask:
        words = slice(rows.start // 64, bits.word_count(rows.stop))
        return bits.unpack(self.columns.conjunctions(parts, words), rows.stop - rows.start)

    def _reduce(self, table: list[list[int]]) -> Elements:
        modulus = self.ring.modulus
        return np.array([[slot % modulus for slot in row] for row in table], self.ring.dtype)

    def _forecast(self, candidates: int, groups: int, replies: int) -> None:
        rows, key_bits = self.columns.rows, self._keys.bits
        encrypting = rows * groups * seconds_per_own_encryption(key_bits)
        multiplying = rows * replies / _ROWS_PER_PRODUCT * seconds_per_product(key_bits)
        replying = replies * seconds_per_power(key_bits) / core_count()
        forecast(
            self.net, f"counting {candidates:,} candidates", max(encrypting, multiplying) + replying
        )
