//! Inputs as pcapng, so that a replay gives the same verdicts: gaps and the time of the end are kept too.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use dropscope_protocol::{LinkType, Time};
use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::{EnhancedPacketBlock, EnhancedPacketOption};
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::blocks::interface_statistics::{InterfaceStatisticsBlock, InterfaceStatisticsOption};
use pcap_file::pcapng::blocks::opt_common::CommonOption;

use super::PROXY_INTERFACE;
use crate::input::Input;

pub struct Writer<W: Write> {
    file: PcapNgWriter<W>,
    interfaces: Vec<(LinkType, Option<u32>, bool)>,
    follows_gap: bool,
    now: Time,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> Result<Self> {
        Ok(Self { file: PcapNgWriter::new(out)?, interfaces: Vec::new(), follows_gap: false, now: Time::default() })
    }

    /// `comments` go with a frame.
    pub fn write(&mut self, input: &Input<'_>, comments: &[String]) -> Result<()> {
        match *input {
            Input::Frame { frame, length } => {
                let gap = std::mem::take(&mut self.follows_gap).then_some(EnhancedPacketOption::DropCount(1));
                let comments =
                    comments.iter().map(|text| EnhancedPacketOption::Common(CommonOption::Comment(text.into())));
                let packet = EnhancedPacketBlock {
                    interface_id: self.interface((frame.link, frame.interface, frame.proxied))?,
                    timestamp: Duration::from_nanos(frame.time.0),
                    original_len: length.max(frame.data.len() as u32),
                    data: frame.data.into(),
                    options: gap.into_iter().chain(comments).collect(),
                };
                self.file.write_pcapng_block(packet)?;
            }
            // A comment on a block that is no packet, so that frames keep their numbers.
            Input::Fault(mark) => {
                let comment = InterfaceStatisticsOption::Common(CommonOption::Comment(mark.to_string().into()));
                let block = InterfaceStatisticsBlock {
                    interface_id: self.interface((LinkType::RAW_IP, None, true))?,
                    timestamp: Duration::from_nanos(mark.time.0),
                    options: vec![comment],
                };
                self.file.write_pcapng_block(block)?;
            }
            // Time that passes in a gap proves no silence.
            Input::Tick(now) if !self.follows_gap => self.now = now,
            Input::Gap(_) => self.follows_gap = true,
            Input::Tick(_) | Input::NextCapturePoint => {}
        }
        Ok(())
    }

    pub fn get_mut(&mut self) -> &mut W {
        self.file.get_mut()
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.file.get_mut().flush()?)
    }

    pub fn finish(mut self) -> Result<W> {
        if !self.interfaces.is_empty() && self.now > Time::default() {
            let timestamp = Duration::from_nanos(self.now.0);
            self.file.write_pcapng_block(InterfaceStatisticsBlock {
                interface_id: 0,
                timestamp,
                options: Vec::new(),
            })?;
        }
        self.flush()?;
        Ok(self.file.into_inner())
    }

    fn interface(&mut self, key @ (link, _, proxied): (LinkType, Option<u32>, bool)) -> Result<u32> {
        if let Some(index) = self.interfaces.iter().position(|known| *known == key) {
            return Ok(index as u32);
        }
        let mut description = InterfaceDescriptionBlock::new(DataLink::from(u32::from(link.0)), 0);
        description.options.push(InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO));
        description.options.extend(proxied.then(|| InterfaceDescriptionOption::IfName(PROXY_INTERFACE.into())));
        self.file.write_pcapng_block(description)?;
        self.interfaces.push(key);
        Ok(self.interfaces.len() as u32 - 1)
    }
}
