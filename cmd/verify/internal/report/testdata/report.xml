<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="verify" tests="8" failures="2" errors="3" skipped="1" time="1.500">
  <testsuite name="specs/data.star" tests="7" failures="2" errors="2" skipped="1" time="1.500">
    <testcase name="data_ok" classname="specs/data.star" file="specs/data.star" line="20" time="0.250"></testcase>
    <testcase name="data_race" classname="specs/data.star" file="specs/data.star" line="21" time="0.250"></testcase>
    <testcase name="data_race n=2" classname="specs/data.star" file="specs/data.star" line="22" time="0.250">
      <failure type="race" message="race, expected ok: race on data"><![CDATA[race on data

a put writes data
    specs/data.star:12: put(data, src, pe = 1)
pe1 reads it
    specs/data.star:16: read(data)

> 1  pe0.x0  land in data  data.star:12  put(data, src, pe = 1)
> 2  pe1     read data     data.star:16  read(data)

grade: also under sc
saved: counterexamples/data.json
verify specs/data.star -D n=2
]]></failure>
    </testcase>
    <testcase name="data_missed" classname="specs/data.star" file="specs/data.star" line="23" time="0.250">
      <failure type="ok" message="ok, expected assertion matching &#34;data&#34;"><![CDATA[ok, expected assertion matching "data"
]]></failure>
    </testcase>
    <testcase name="data_unknown" classname="specs/data.star" file="specs/data.star" line="24" time="0.250">
      <error type="unknown" message="unknown: reached a limit in data"><![CDATA[unknown: reached a limit in data
]]></error>
    </testcase>
    <testcase name="data_hunted" classname="specs/data.star" file="specs/data.star" line="25" time="0.250">
      <skipped message="hunted for 30s: sampled 1200 runs"></skipped>
    </testcase>
    <testcase name="error specs/data.star:3:5" classname="specs/data.star" file="specs/data.star" line="3" time="0.000">
      <error type="error" message="data (in case data)"><![CDATA[specs/data.star:3:5: error: data (in case data)
]]></error>
    </testcase>
  </testsuite>
  <testsuite name="verify" tests="1" failures="0" errors="1" time="0.000">
    <testcase name="error" classname="verify" time="0.000">
      <error type="error" message="--case data matches no case"><![CDATA[verify: error: --case data matches no case
]]></error>
    </testcase>
  </testsuite>
</testsuites>
