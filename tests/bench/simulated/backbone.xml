<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="backbone" prefix="node-" suffix="" radical="0-15" speed="12.5Gf" bw="125MBps" lat="25us" bb_bw="250MBps" bb_lat="0us"/>
</platform>
