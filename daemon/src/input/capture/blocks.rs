//! From the records of pcap and the blocks of pcapng to the engine's inputs.

use dropscope_protocol::fault::Mark;
use dropscope_protocol::words::count;
use dropscope_protocol::{Frame, LinkType, Time};
use pcap_parser::traits::PcapNGPacketBlock;
use pcap_parser::{Block, OptionCode, PcapBlockOwned, PcapNGOption};

use super::PROXY_INTERFACE;
use crate::input::Input;

const NANOS_PER_SECOND: u64 = 1_000_000_000;
/// Options of pcapng: `epb_dropcount`, `isb_ifdrop` and `isb_osdrop`.
const DROPPED_BEFORE: OptionCode = OptionCode(4);
const DROPPED_IN_ALL: [OptionCode; 2] = [OptionCode(5), OptionCode(7)];
/// The obsolete Packet Block, which the parser does not know.
const OLD_PACKET: u32 = 2;
const INTERFACES_KEPT: usize = 65_536;

#[derive(Default)]
pub(super) struct Blocks {
    pub frames: u64,
    interfaces: Vec<Interface>,
    big_endian: bool,
    dropped: u64,
    undeclared: u64,
}

#[derive(Clone, Copy)]
struct Interface {
    link: LinkType,
    ticks_per_second: u64,
    offset_seconds: i64,
    proxied: bool,
    dropped: u64,
}

impl Interface {
    #[inline]
    fn time(&self, ticks: u64) -> Time {
        let nanos = match self.ticks_per_second {
            NANOS_PER_SECOND => ticks,
            1_000_000 => ticks.saturating_mul(1000),
            other => (u128::from(ticks) * u128::from(NANOS_PER_SECOND) / u128::from(other)) as u64,
        };
        Time(nanos.saturating_add_signed(self.offset_seconds.saturating_mul(NANOS_PER_SECOND as i64)))
    }
}

impl Blocks {
    /// The block's input, and the gap that it says came before.
    #[inline(always)]
    pub fn handle<'a>(&mut self, block: &'a PcapBlockOwned<'_>) -> Option<(Option<Input<'a>>, Input<'a>)> {
        let input = match block {
            PcapBlockOwned::Legacy(record) => {
                let ticks = u64::from(record.ts_sec) * self.interfaces.first()?.ticks_per_second;
                self.frame(0, Some(ticks + u64::from(record.ts_usec)), record.data, record.origlen)?
            }
            PcapBlockOwned::LegacyHeader(header) => {
                let ticks_per_second = if header.is_nanosecond_precision() { NANOS_PER_SECOND } else { 1_000_000 };
                // The upper bits say how long the frame's checksum is.
                let link = LinkType(header.network.0 as u16);
                self.interfaces =
                    vec![Interface { link, ticks_per_second, offset_seconds: 0, proxied: false, dropped: 0 }];
                return None;
            }
            PcapBlockOwned::NG(Block::EnhancedPacket(packet)) => {
                let ticks = join(packet.ts_high, packet.ts_low);
                let input = self.frame(packet.if_id, Some(ticks), packet.packet_data(), packet.origlen)?;
                return Some(match input {
                    Input::Frame { frame, .. } if self.counter(&packet.options, &[DROPPED_BEFORE]) > 0 => {
                        (Some(Input::Gap(frame.time)), input)
                    }
                    _ => (None, input),
                });
            }
            PcapBlockOwned::NG(block) => self.handle_rare(block)?,
        };
        Some((None, input))
    }

    fn handle_rare<'a>(&mut self, block: &'a Block<'_>) -> Option<Input<'a>> {
        match block {
            Block::SectionHeader(header) => (self.interfaces, self.big_endian) = (Vec::new(), header.big_endian()),
            Block::InterfaceDescription(description) if self.interfaces.len() < INTERFACES_KEPT => {
                // The parser's own readings know no binary resolution, and no big-endian offset.
                self.interfaces.push(Interface {
                    link: LinkType(description.linktype.0 as u16),
                    ticks_per_second: ticks_per_second(description.if_tsresol),
                    offset_seconds: self.counter(&description.options, &[OptionCode::IfTsoffset]) as i64,
                    proxied: description.if_name().is_some_and(|name| name.is_ok_and(|name| name == PROXY_INTERFACE)),
                    dropped: 0,
                })
            }
            Block::SimplePacket(packet) => return self.frame(0, None, packet.packet_data(), packet.origlen),
            Block::InterfaceStatistics(figures) => {
                // Each block gives one interface's count since the start.
                let dropped = self.counter(&figures.options, &DROPPED_IN_ALL);
                let interface = self.interfaces.get_mut(figures.if_id as usize)?;
                self.dropped = self.dropped.saturating_add(dropped.saturating_sub(interface.dropped));
                interface.dropped = interface.dropped.max(dropped);
                let time = interface.time(join(figures.ts_high, figures.ts_low));
                let mut comments = figures.options.iter().filter(|option| option.code == OptionCode::Comment);
                let mark = comments.find_map(|comment| Mark::parse(time, comment.as_str().ok()?));
                return Some(mark.filter(|_| interface.proxied).map_or(Input::Tick(time), Input::Fault));
            }
            Block::Unknown(block) if [OLD_PACKET, OLD_PACKET.swap_bytes()].contains(&block.block_type) => {
                let (header, data) = block.data.split_first_chunk::<20>()?;
                let [high, low, captured, length] = [4, 8, 12, 16].map(|at| self.number(&header[at..at + 4]) as u32);
                let interface = self.number(&header[..2]) as u32;
                return self.frame(interface, Some(join(high, low)), data.get(..captured as usize)?, length);
            }
            _ => {}
        }
        None
    }

    #[inline]
    fn frame<'a>(&mut self, index: u32, ticks: Option<u64>, data: &'a [u8], length: u32) -> Option<Input<'a>> {
        let Some(interface) = self.interfaces.get(index as usize) else {
            self.undeclared += 1;
            return None;
        };
        self.frames += 1;
        let frame = Frame {
            time: ticks.map(|ticks| interface.time(ticks)).unwrap_or_default(),
            link: interface.link,
            interface: (self.interfaces.len() > 1).then_some(index),
            data,
            proxied: interface.proxied,
        };
        Some(Input::Frame { frame, length })
    }

    fn counter(&self, options: &[PcapNGOption<'_>], codes: &[OptionCode]) -> u64 {
        let values = options.iter().filter(|option| codes.contains(&option.code));
        values.map(|option| self.number(option.value())).fold(0, u64::saturating_add)
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        let shift_in = |high: u64, low: &u8| high << 8 | u64::from(*low);
        if self.big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rfold(0, shift_in) }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        [
            (self.dropped, "that the capturing machine dropped"),
            (self.undeclared, "from interfaces that the file does not describe"),
        ]
        .into_iter()
        .filter(|&(packets, _)| packets > 0)
        .map(|(packets, which)| format!("lacks {} {which}", count(packets, "packet")))
    }
}

/// `if_tsresol`: the top bit chooses between a power of two and a power of ten.
fn ticks_per_second(resolution: u8) -> u64 {
    let base: u64 = if resolution & 0x80 == 0 { 10 } else { 2 };
    base.saturating_pow(u32::from(resolution & 0x7f))
}

fn join(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
