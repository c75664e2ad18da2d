<?xml version="1.0"?>
<scenario name="A trunk that wants a password, and then transfers the call">
  <recv request="INVITE"/>
  <send><![CDATA[
      SIP/2.0 401 Unauthorized
      [last_Via:]
      [last_From:]
      [last_To:];tag=desk
      [last_Call-ID:]
      [last_CSeq:]
      WWW-Authenticate: Digest realm="trunk", nonce="n0nce", qop="auth", algorithm=MD5
      Content-Length: [len]
  ]]></send>
  <recv request="ACK"/>
  <recv request="INVITE" rrs="true">
    <action>
      <verifyauth assign_to="proved" username="team" password="right"/>
      <ereg regexp=".*" search_in="hdr" header="From:" assign_to="caller"/>
      <ereg regexp=".*" search_in="hdr" header="To:" assign_to="called"/>
    </action>
  </recv>
  <nop test="proved" next="answer"/>
  <send><![CDATA[
      SIP/2.0 403 Forbidden
      [last_Via:]
      [last_From:]
      [last_To:];tag=desk
      [last_Call-ID:]
      [last_CSeq:]
      Content-Length: [len]
  ]]></send>
  <recv request="ACK" next="end"/>
  <label id="answer"/>
  <send><![CDATA[
      SIP/2.0 200 OK
      [last_Via:]
      [last_From:]
      [last_To:];tag=desk
      [last_Call-ID:]
      [last_CSeq:]
      Contact: <sip:desk@[local_ip]:[local_port]>
      Content-Type: application/sdp
      Content-Length: [len]

      v=0
      o=- 1 1 IN IP4 [local_ip]
      s=-
      c=IN IP4 [media_ip]
      t=0 0
      m=audio [media_port] RTP/AVP 0
  ]]></send>
  <recv request="ACK"/>
  <pause milliseconds="300"/>
  <send><![CDATA[
      REFER [next_url] SIP/2.0
      Via: SIP/2.0/UDP [local_ip]:[local_port];branch=[branch]
      From:[$called];tag=desk
      To:[$caller]
      [last_Call-ID:]
      CSeq: 1 REFER
      Refer-To: <sip:+14155550142@[local_ip]>
      Content-Length: 0
  ]]></send>
  <recv response="202"/>
  <recv request="NOTIFY"/>
  <recv request="BYE"/>
  <send><![CDATA[
      SIP/2.0 200 OK
      [last_Via:]
      [last_From:]
      [last_To:]
      [last_Call-ID:]
      [last_CSeq:]
      Content-Length: [len]
  ]]></send>
  <label id="end"/>
</scenario>
