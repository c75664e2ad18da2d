"""G.711 in RTP, with keys as RFC 4733 events."""

import secrets
from collections import deque
from dataclasses import dataclass

import numpy as np
from aiortp.codecs import get_codec
from aiortp.dtmf import DTMF_EVENTS, DtmfEvent
from aiortp.packet import RtpPacket

from earwitness.audio.impairing import key_tone
from earwitness.audio.pcm import TELEPHONE, Format
from earwitness.line.codec import KEY_FRAMES, Codec, Message, Receiver

PCMU, PCMA, EVENTS = 0, 8, 101
_FRAME = TELEPHONE.frame_samples
_LINEAR, _ALL = Format("pcm16", 8000), bytes(range(256))
_TO_ALAW = get_codec(PCMA).encode(_LINEAR.encode(TELEPHONE.decode(_ALL)))
_FROM_ALAW = TELEPHONE.encode(_LINEAR.decode(get_codec(PCMA).decode(_ALL)))
_REORDERED = 100
_BACKLOG_MS, _QUIET = 60, 10 ** (-40 / 10)


@dataclass(frozen=True)
class Account:
    """How to place the call that carries it."""

    caller: str
    username: str | None = None
    password: str | None = None
    public_address: str | None = None


class Rtp(Codec):
    format, key_lead = TELEPHONE, KEY_FRAMES

    def __init__(self, account: Account) -> None:
        self.account = account
        self.law = PCMU
        self.events: int | None = EVENTS
        """These two are the payload types that were agreed."""
        self._source, self._number, self._time = (secrets.randbits(n) for n in (32, 15, 31))
        self._instead: deque[RtpPacket | bytes] = deque()
        self._latest: tuple[int, int] | None = None
        self._is_first = True

    def key(self, digit: str) -> list[Message]:
        """The packet that ends an event goes three times, in case one is lost."""
        if self.events is None:
            tone = key_tone(digit, KEY_FRAMES * _FRAME, TELEPHONE.rate_hz)
            self._instead += map(TELEPHONE.encode, np.split(tone, KEY_FRAMES))
            return []
        start = self._time + len(self._instead) * _FRAME
        for at in range(1, KEY_FRAMES + 3):
            held = DtmfEvent(DTMF_EVENTS[digit], at >= KEY_FRAMES, 10, min(at, KEY_FRAMES) * _FRAME)
            self._instead.append(RtpPacket(self.events, at == 1, 0, start, 0, held.serialize()))
        return []

    def frame(self, audio: bytes) -> Message:
        packet = self._instead.popleft() if self._instead else audio
        if isinstance(packet, bytes):
            coded = packet.translate(_TO_ALAW) if self.law == PCMA else packet
            packet = RtpPacket(self.law, self._is_first, 0, self._time, 0, coded)
        packet.ssrc, packet.sequence_number = self._source, self._number % 2**16
        self._number, self._time, self._is_first = self._number + 1, self._time + _FRAME, False
        return packet.serialize(), False

    def receive(self, message: bytes, is_text: bool, line: Receiver) -> None:
        try:
            packet = RtpPacket.parse(message)
        except ValueError:
            return
        if packet.payload_type not in (PCMU, PCMA):
            return
        source, number = self._latest or (None, 0)
        if source == packet.ssrc and (number - packet.sequence_number) % 2**16 < _REORDERED:
            return  # it is a copy, or its moment has passed
        self._latest, audio = (packet.ssrc, packet.sequence_number), packet.payload
        audio = audio.translate(_FROM_ALAW) if packet.payload_type == PCMA else audio
        # As a phone does, it catches up in a pause. Otherwise one hold-up would add to every gap.
        if line.queued_ms() < _BACKLOG_MS or TELEPHONE.power(audio) > _QUIET:
            line.play(audio)
