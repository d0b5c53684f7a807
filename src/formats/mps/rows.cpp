// The events of each version, as a 64-bit MPS lays them out. A row is: code (hex), name, kind,
// size (0 if it varies), then SORT:NAME:OFFSET for each parameter; OFFSET.N is bit N of that byte.
// Names are spelled as the MPS spells them, slips included.
#include "formats/mps/table.hpp"

namespace telltale::import::mps {

const std::string_view rows_2_0_0 = R"(
01 AMCScanNailed seg 64 W:loops:16 W:summary:24 W:white:32 W:unfixed:40 W:fixed:48 W:refset:56
02 AWLDeclineSeg seg 32 P:seg:16 W:singleAccesses:24
03 AWLDeclineTotal seg 32 P:seg:16 W:succAccesses:24
04 ArenaAccessBegin arena 40 P:arena:16 P:addr:24 U:mode:32
05 ArenaAccessEnd arena 24 P:arena:16
06 ArenaAlloc arena 56 P:arena:16 P:baseTract:24 A:base:32 W:size:40 P:pool:48
07 ArenaAllocFail arena 48 P:arena:16 W:size:24 P:pool:32 U:res:40
08 ArenaCreateCL arena 72 P:arena:16 W:size:24 A:base:32 W:grainSize:40 P:arenaClass:48 W:systemPools:56 U:serial:64
09 ArenaCreateVM arena 72 P:arena:16 W:userSize:24 W:chunkSize:32 W:grainSize:40 P:arenaClass:48 W:systemPools:56 U:serial:64
0A ArenaDestroy arena 24 P:arena:16
0B ArenaExtend arena 40 P:arena:16 A:base:24 W:size:32
0C ArenaFree arena 48 P:arena:16 A:base:24 W:size:32 P:pool:40
0D ArenaPollBegin arena 24 P:arena:16
0E ArenaPollEnd arena 32 P:arena:16 B:workWasDone:24
0F ArenaSetEmergency arena 32 P:arena:16 B:emergency:24
10 ArenaSetSpare arena 32 P:arena:16 D:spare:24
11 ArenaUseFreeZone arena 32 P:arena:16 W:zoneSet:24
12 BufferCommit object 48 P:buffer:16 A:p:24 W:size:32 A:clientClass:40
13 BufferEmpty seg 32 P:buffer:16 W:spare:24
14 BufferFill seg 48 P:buffer:16 W:size:24 A:base:32 W:filled:40
15 BufferFinish pool 24 P:buffer:16
16 BufferInit pool 40 P:buffer:16 P:pool:24 B:isMutator:32
17 BufferInitRank pool 40 P:buffer:16 P:pool:24 B:isMutator:32 U:rank:36
18 BufferInitSeg pool 40 P:buffer:16 P:pool:24 B:isMutator:32
19 BufferReserve object 40 P:buffer:16 A:init:24 W:size:32
1A ChainCondemnAuto trace 56 P:arena:16 P:chain:24 P:trace:32 W:topCondemnedGenIndex:40 W:genCount:48
1B CommitLimitSet arena 40 P:arena:16 W:limit:24 U:res:32
1C EventClockSync arena 24 W:clock:16
1D EventInit arena 48 U:major:16 U:median:20 U:minor:24 U:maxCode:28 U:maxNameLen:32 U:wordWidth:36 W:clocksPerSec:40
1E GenFinish arena 40 P:arena:16 P:gen:24 U:serial:32
1F GenInit arena 56 P:arena:16 P:gen:24 U:serial:32 W:capacity:40 D:mortality:48
20 GenZoneSet arena 40 P:arena:16 P:gen:24 W:zoneSet:32
21 Intern user 0 W:stringId:16 S:string:24
22 Label user 32 A:address:16 W:stringId:24
23 LabelPointer user 32 P:pointer:16 W:stringId:24
24 LandInit pool 32 P:land:16 P:owner:24
25 MessagesDropped arena 24 W:count:16
26 MessagesExist arena 16
27 MeterInit pool 32 P:meter:16 P:owner:24
28 MeterValues pool 64 P:meter:16 D:total:24 D:meanSquared:32 W:count:40 W:max:48 W:min:56
29 PauseTimeSet arena 32 P:arena:16 D:pauseTime:24
2A PoolAlloc object 40 P:pool:16 A:pReturn:24 W:size:32
2B PoolFinish pool 32 P:pool:16 P:arena:24
2C PoolFree object 40 P:pool:16 A:old:24 W:size:32
2D PoolInit pool 48 P:pool:16 P:arena:24 P:poolClass:32 U:serial:40
2E PoolInitAMC pool 32 P:pool:16 P:format:24
2F PoolInitAMCZ pool 32 P:pool:16 P:format:24
30 PoolInitAMS pool 32 P:pool:16 P:format:24
31 PoolInitAWL pool 32 P:pool:16 P:format:24
32 PoolInitLO pool 32 P:pool:16 P:format:24
33 PoolInitMFS pool 48 P:pool:16 W:extendBy:24 B:extendSelf:32 W:unitSize:40
34 PoolInitMVFF pool 56 P:pool:16 W:extendBy:24 W:avgSize:32 W:align:40 B:slotHigh:48 B:arenaHigh:49 B:firstFit:50
35 PoolInitMVT pool 64 P:pool:16 W:minSize:24 W:meanSize:32 W:maxSize:40 W:reserveDepth:48 W:fragLimig:56
36 PoolInitSNC pool 32 P:pool:16 P:format:24
37 RootScan seg 40 P:root:16 W:ts:24 W:summary:32
38 SegAlloc seg 56 P:arena:16 P:seg:24 A:base:32 W:size:40 P:pool:48
39 SegAllocFail seg 48 P:arena:16 W:size:24 P:pool:32 U:res:40
3A SegFree seg 32 P:arena:16 P:seg:24
3B SegMerge seg 32 P:segLo:16 P:segHi:24
3C SegReclaim seg 48 P:seg:16 P:pool:24 P:arena:32 P:trace:40
3D SegScan seg 48 P:seg:16 P:pool:24 P:arena:32 U:ts:40 U:rank:44
3E SegSetGrey seg 40 P:arena:16 P:seg:24 U:grey:32
3F SegSetSummary seg 56 P:arena:16 P:seg:24 W:size:32 W:oldSummary:40 W:newSummary:48
40 SegSplit seg 48 P:seg:16 P:segLo:24 P:segHi:32 A:at:40
41 TraceAccess seg 40 P:arena:16 P:seg:24 U:mode:32
42 TraceBandAdvance trace 40 P:arena:16 P:trace:24 W:rank:32
43 TraceCondemnAll trace 32 P:arena:16 P:trace:24
44 TraceCreate trace 40 P:trace:16 P:arena:24 U:why:32
45 TraceCreatePoolGen trace 104 P:gen:16 W:capacity:24 D:mortality:32 W:zone:40 P:pool:48 W:totalSize:56 W:freeSize:64 W:newSize:72 W:oldSize:80 W:newDeferredSize:88 W:oldDeferredSize:96
46 TraceDestroy trace 32 P:arena:16 P:trace:24
47 TraceEndGen trace 80 P:arena:16 P:trace:24 P:gen:32 W:condemned:40 W:forwarded:48 W:preservedInPlace:56 D:mortalityTrace:64 D:mortalityAverage:72
48 TraceFindGrey seg 48 P:arena:16 P:trace:24 P:seg:32 W:rank:40
49 TraceFix ref 48 P:ss:16 P:refIO:24 A:ref:32 U:rank:40
4A TraceFixSeg ref 24 P:seg:16
4B TraceFlipBegin trace 32 P:trace:16 P:arena:24
4C TraceFlipEnd trace 32 P:trace:16 P:arena:24
4D TraceReclaim trace 32 P:trace:16 P:arena:24
4E TraceScanArea seg 40 P:ss:16 P:base:24 P:limit:32
4F TraceScanAreaTagged seg 40 P:ss:16 P:base:24 P:limit:32
50 TraceScanSingleRef seg 40 U:ts:16 U:rank:20 P:arena:24 P:refIO:32
51 TraceStart trace 88 P:arena:16 P:trace:24 D:mortality:32 D:finishingTime:40 W:condemned:48 W:notCondemned:56 W:foundation:64 W:white:72 W:quantumWork:80
52 TraceStatFix trace 104 P:trace:16 P:arena:24 W:fixRefCount:32 W:segRefCount:40 W:whiteSegRefCount:48 W:nailCount:56 W:snapCount:64 W:forwardedCount:72 W:forwardedSize:80 W:preservedInPlaceCount:88 W:preservedInPlaceSize:96
53 TraceStatReclaim trace 48 P:trace:16 P:arena:24 W:reclaimCount:32 W:reclaimSize:40
54 TraceStatScan trace 128 P:trace:16 P:arena:24 W:rootScanCount:32 W:rootScanSize:40 W:rootCopiedSize:48 W:segScanCount:56 W:segScanSize:64 W:segCopiedSize:72 W:singleScanCount:80 W:singleScanSize:88 W:singleCopiedSize:96 W:readBarrierHitCount:104 W:greySegMax:112 W:pointlessScanCount:120
55 VMArenaExtendDone arena 32 W:chunkSize:16 W:reserved:24
56 VMArenaExtendFail arena 32 W:chunkMin:16 W:reserved:24
57 VMArenaExtendStart arena 40 W:size:16 W:chunkSize:24 W:reserved:32
58 VMCompact arena 40 W:vmem0:16 W:vmem1:24 W:vmem2:32
59 VMFinish arena 24 P:vm:16
5A VMInit arena 40 P:vm:16 A:base:24 A:limit:32
5B VMMap seg 40 P:vm:16 A:base:24 A:limit:32
5C VMUnmap seg 40 P:vm:16 A:base:24 A:limit:32
)";

const std::string_view rows_1_6_1 = R"(
01 AMCGenCreate pool 32 P:amc:16 P:gen:24
02 AMCGenDestroy pool 24 P:gen:16
03 AMCInit pool 32 P:pool:16 P:amc:24
04 AMCFinish pool 24 P:amc:16
05 ArenaCreateVM arena 40 P:arena:16 W:userSize:24 W:chunkSize:32
06 ArenaCreateVMNZ arena 40 P:arena:16 W:userSize:24 W:chunkSize:32
07 ArenaWriteFaults trace 32 P:arena:16 W:writeBarrierHitCount:24
08 MeterInit pool 32 P:meter:16 P:owner:24
09 MeterValues pool 64 P:meter:16 D:total:24 D:meanSquared:32 W:count:40 W:max:48 W:min:56
0A AMCScanBegin seg 40 P:amc:16 P:seg:24 P:ss:32
0B AMCScanEnd seg 40 P:amc:16 P:seg:24 P:ss:32
0C AMCFix ref 16
0D AMCFixInPlace ref 16
0E AMCFixForward ref 24 A:newRef:16
0F AMCReclaim seg 40 P:gen:16 P:trace:24 P:seg:32
11 ArenaCreateCL arena 40 P:arena:16 W:size:24 A:base:32
12 ArenaDestroy arena 24 P:arena:16
13 SegAlloc seg 56 P:arena:16 P:seg:24 A:base:32 W:size:40 P:pool:48
14 SegFree seg 32 P:arena:16 P:seg:24
15 PoolInit pool 40 P:pool:16 P:arena:24 P:poolClass:32
16 PoolFinish pool 24 P:pool:16
17 PoolAlloc object 40 P:pool:16 A:pReturn:24 W:size:32
18 PoolFree object 40 P:pool:16 A:old:24 W:size:32
19 LandInit pool 32 P:land:16 P:owner:24
1A Intern user 0 W:stringId:16 S:string:24
1B Label user 32 A:address:16 W:stringId:24
1C TraceStart trace 80 P:trace:16 D:mortality:24 D:finishingTime:32 W:condemned:40 W:notCondemned:48 W:foundation:56 W:white:64 W:quantumWork:72
1D TraceCreate trace 40 P:trace:16 P:arena:24 U:why:32
1E TraceDestroy trace 24 P:trace:16
1F SegSetGrey seg 40 P:arena:16 P:seg:24 U:grey:32
20 TraceFlipBegin trace 32 P:trace:16 P:arena:24
21 TraceFlipEnd trace 32 P:trace:16 P:arena:24
22 TraceReclaim seg 24 P:trace:16
24 TraceAccess seg 40 P:arena:16 P:seg:24 U:mode:32
26 TraceFix ref 48 P:ss:16 P:refIO:24 A:ref:32 U:rank:40
27 TraceFixSeg ref 24 P:seg:16
28 TraceFixWhite ref 16
29 TraceScanArea seg 40 P:ss:16 P:base:24 P:limit:32
2A TraceScanAreaTagged seg 40 P:ss:16 P:base:24 P:limit:32
2B VMInit arena 40 P:vm:16 A:base:24 A:limit:32
2C VMFinish arena 24 P:vm:16
2D VMMap seg 40 P:vm:16 A:base:24 A:limit:32
2E VMUnmap seg 40 P:vm:16 A:base:24 A:limit:32
2F ArenaExtend arena 40 P:arena:16 A:base:24 W:size:32
32 RootScan seg 40 P:root:16 W:ts:24 W:summary:32
34 BufferReserve object 40 P:buffer:16 A:init:24 W:size:32
35 BufferCommit object 48 P:buffer:16 A:p:24 W:size:32 A:clientClass:40
36 BufferInit pool 40 P:buffer:16 P:pool:24 B:isMutator:32.0
37 BufferFinish pool 24 P:buffer:16
39 BufferFill seg 48 P:buffer:16 W:size:24 A:base:32 W:filled:40
3A BufferEmpty seg 32 P:buffer:16 W:spare:24
3B SegAllocFail seg 40 P:arena:16 W:size:24 P:pool:32
3C TraceScanSeg seg 40 U:ts:16 U:rank:20 P:arena:24 P:seg:32
3D TraceScanSingleRef seg 40 U:ts:16 U:rank:20 P:arena:24 A:refIO:32
3F TraceStatScan trace 120 P:trace:16 W:rootScanCount:24 W:rootScanSize:32 W:rootCopiedSize:40 W:segScanCount:48 W:segScanSize:56 W:segCopiedSize:64 W:singleScanCount:72 W:singleScanSize:80 W:singleCopiedSize:88 W:readBarrierHitCount:96 W:greySegMax:104 W:pointlessScanCount:112
40 TraceStatFix trace 96 P:trace:16 W:fixRefCount:24 W:segRefCount:32 W:whiteSegRefCount:40 W:nailCount:48 W:snapCount:56 W:forwardedCount:64 W:forwardedSize:72 W:preservedInPlaceCount:80 W:preservedInPlaceSize:88
41 TraceStatReclaim trace 40 P:trace:16 W:reclaimCount:24 W:reclaimSize:32
42 PoolInitMVFF pool 64 P:pool:16 P:arena:24 W:extendBy:32 W:avgSize:40 W:align:48 B:slotHigh:56.0 B:arenaHigh:56.1 B:firstFit:56.2
43 PoolInitMV pool 56 P:pool:16 P:arena:24 W:extendBy:32 W:avgSize:40 W:maxSize:48
44 PoolInitMFS pool 56 P:pool:16 P:arena:24 W:extendBy:32 B:extendSelf:40.0 W:unitSize:48
47 PoolInitAMS pool 40 P:pool:16 P:arena:24 P:format:32
48 PoolInitAMC pool 32 P:pool:16 P:format:24
49 PoolInitAMCZ pool 32 P:pool:16 P:format:24
4A PoolInitAWL pool 32 P:pool:16 P:format:24
4B PoolInitLO pool 32 P:pool:16 P:format:24
4C PoolInitSNC pool 32 P:pool:16 P:format:24
4D PoolInitMVT pool 64 P:pool:16 W:minSize:24 W:meanSize:32 W:maxSize:40 W:reserveDepth:48 W:fragLimig:56
51 BufferInitSeg pool 40 P:buffer:16 P:pool:24 B:isMutator:32.0
52 BufferInitRank pool 40 P:buffer:16 P:pool:24 B:isMutator:32.0 U:rank:36
63 CommitLimitSet arena 40 P:arena:16 W:limit:24 U:OK:32
64 SpareCommitLimitSet arena 32 P:arena:16 W:limit:24
65 ArenaAlloc arena 56 P:arena:16 P:baseTract:24 A:base:32 W:size:40 P:pool:48
66 ArenaFree arena 40 P:arena:16 A:base:24 W:size:32
67 ArenaAllocFail arena 40 P:arena:16 W:size:24 P:pool:32
68 SegMerge seg 32 P:segLo:16 P:segHi:24
69 SegSplit seg 48 P:seg:16 P:segLo:24 P:segHi:32 A:at:40
6A vmArenaExtendStart arena 40 W:size:16 W:chunkSize:24 W:reserved:32
6B vmArenaExtendFail arena 32 W:chunkMin:16 W:reserved:24
6C vmArenaExtendDone arena 32 W:chunkSize:16 W:reserved:24
6D MessagesDropped arena 24 W:count:16
6E MessagesExist arena 16
6F ChainCondemnAuto trace 40 P:chain:16 W:topCondemnedGenSerial:24 W:genCount:32
70 TraceFindGrey seg 48 P:arena:16 W:ti:24 P:seg:32 W:rank:40
71 TraceBandAdvance trace 40 P:arena:16 W:ti:24 W:rank:32
72 AWLDeclineTotal trace 32 P:seg:16 W:succAccesses:24
73 AWLDeclineSeg trace 32 P:seg:16 W:singleAccesses:24
74 EventInit arena 48 U:major:16 U:median:20 U:minor:24 U:maxCode:28 U:maxNameLen:32 U:wordWidth:36 W:clocksPerSec:40
75 EventClockSync arena 24 W:clock:16
76 ArenaAccess arena 48 P:arena:16 W:count:24 P:addr:32 U:mode:40
77 ArenaPoll arena 40 P:arena:16 W:start:24 B:workWasDone:32.0
78 ArenaSetEmergency arena 32 P:arena:16 B:emergency:24.0
79 VMCompact arena 40 W:vmem0:16 W:vmem1:24 W:vmem2:32
80 amcScanNailed seg 64 W:loops:16 W:summary:24 W:white:32 W:unfixed:40 W:fixed:48 W:refset:56
81 AMCTraceEnd trace 184 W:epoch:16 U:why:24 W:grainSize:32 W:large:40 W:pRetMin:48 W:pCond:56 W:pRet:64 W:pCS:72 W:pRS:80 W:sCM:88 W:pCM:96 W:sRM:104 W:pRM:112 W:pRM1:120 W:pRMrr:128 W:pRMr1:136 W:sCL:144 W:pCL:152 W:sRL:160 W:pRL:168 W:pRLr:176
82 TraceCreatePoolGen trace 104 P:gendesc:16 W:capacity:24 D:mortality:32 W:zone:40 P:pool:48 W:totalSize:56 W:freeSize:64 W:newSize:72 W:oldSize:80 W:newDeferredSize:88 W:oldDeferredSize:96
84 ArenaGenZoneAdd arena 40 P:arena:16 P:gendesc:24 W:zoneSet:32
85 ArenaUseFreeZone arena 32 P:arena:16 W:zoneSet:24
87 PauseTimeSet arena 32 P:arena:16 D:pauseTime:24
88 TraceEndGen trace 64 P:trace:16 P:gen:24 W:condemned:32 W:forwarded:40 W:preservedInPlace:48 D:mortality:56
)";

}  // namespace telltale::import::mps
