// The data that report_view.cc and kernel_view.cc write. Null is unknown. An array "by side" has
// an element for each of its test's `sides`.

/**
 * @typedef {"slower" | "faster" | "same" | "inconclusive"} Verdict
 *
 * @typedef {{value: number, text: string}} Figure Times are in nanoseconds.
 *
 * @typedef {object} Report
 * @property {string} version
 * @property {string[]} paths Of a, and of b in a comparison.
 * @property {boolean} isSuite Otherwise its one test is the whole program.
 * @property {Verdict?} verdict
 * @property {string} headline
 * @property {string} setting Of a suite.
 * @property {Gate[]} gates
 * @property {string[]} warnings
 * @property {Waterfall?} waterfall Over all the tests of a suite.
 * @property {string[]} classes Of instructions, in the order of a `mix`.
 * @property {string} limitsKey How to read the `limits` of a kernel.
 * @property {Test[]} tests
 *
 * @typedef {object} Gate
 * @property {string} flag
 * @property {"passed" | "unjudged" | "tripped"} status
 * @property {string} summary
 * @property {{status: string, test: string?, text: string}[]} reasons
 *
 * @typedef {object} Waterfall
 * @property {string} parts Those of the run that its ends measure.
 * @property {Figure[]} ends
 * @property {{title: string, change: Figure, explained: boolean}[]} steps
 *
 * @typedef {object} Test
 * @property {string} name
 * @property {string[]} sides The names of those that it ran on.
 * @property {Verdict?} verdict
 * @property {string} headline
 * @property {string} setting
 * @property {string[]} remarks What the headline leaves out.
 * @property {Figure?} change
 * @property {Figure?} relativeChange
 * @property {(Figure | null)[]} work On the GPU, by side.
 * @property {Waterfall?} waterfall
 * @property {Account[]} causes
 * @property {string?} unexplained
 * @property {string?} unexplainedShare
 * @property {string[]} unexplainedNotes
 * @property {string[]} ruledOut
 * @property {number?} ruledOutIn An index into `kernels`.
 * @property {Account[]} findings
 * @property {Experiments?} experiments Null in a comparison, or without replays.
 * @property {Part[]} parts
 * @property {string} partsFootnote
 * @property {string} kernelsFootnote
 * @property {{title: string, values: (string | null)[], growth: string?}[]} counters
 * @property {string[]} warnings
 * @property {string[]} notes
 * @property {Caller[]} callers A tree, in which each comes before those under it.
 * @property {Kernel[]} kernels
 *
 * @typedef {object} Caller A function, one of its lines, or one of that line's operators.
 * @property {number} depth
 * @property {string} label
 * @property {string} note
 * @property {string} file
 * @property {Figure[]} launches By side, as are the times.
 * @property {(Figure | null)[]} times
 * @property {Figure?} change
 * @property {boolean} changed By more than the GPU's times vary.
 *
 * @typedef {object} Experiments
 * @property {string} headline
 * @property {ExperimentTable[]} tables
 * @property {string[]} notes
 *
 * @typedef {object} ExperimentTable Of one kernel.
 * @property {string} kernel
 * @property {string} setting
 * @property {string[][]} rows The first is the heading.
 * @property {string[]} alarms
 * @property {string[]} notes
 *
 * @typedef {object} Part
 * @property {string} title
 * @property {Figure[]} times By side.
 * @property {Figure} change
 * @property {("same" | "unsettled" | "changed")?} outcome Null if it is not judged.
 * @property {string?} noise
 *
 * @typedef {object} Account A cause or a finding.
 * @property {string} id
 * @property {string} title
 * @property {Figure} [change] What a cause cost.
 * @property {string?} [share] Of its test's change.
 * @property {string} [side] Where a finding is: a, b or both.
 * @property {number?} [kernel] An index into its test's `kernels`.
 * @property {string[]} evidence
 * @property {{label: string, file: string}[]} source
 * @property {string} advice
 *
 * @typedef {object} Kernel
 * @property {string} name
 * @property {string} process
 * @property {Figure?} change In its total time.
 * @property {boolean} changed By more than its noise.
 * @property {boolean?} identical In its machine code.
 * @property {"static" | "sampled" | "executed" | "ptx"} basis Of `lines` and of each side's `mix`.
 * @property {{label: string, counts: (Figure | null)[], causes: number[]}[]} lines
 * @property {{label: string, shares: (Figure | null)[], rates: (string | null)[]}[]} limits
 * @property {TimeRow[]} waits
 * @property {TimeRow[]} lineTimes
 * @property {Account[]} causes
 * @property {Account[]} findings
 * @property {(Build | null)[]} sides Null where it didn't run.
 *
 * @typedef {object} Build A kernel on one side.
 * @property {string} name In full.
 * @property {Figure} launches
 * @property {string} probedLaunches
 * @property {Figure?} total
 * @property {Figure?} median Of the launches of one shape.
 * @property {string} spread
 * @property {number[]} rankedNs Timed launches at evenly spaced ranks.
 * @property {string?} shape The one that took most time.
 * @property {number} shapes
 * @property {string?} sharedBytes
 * @property {string?} localBytes
 * @property {Figure?} registers
 * @property {Figure?} occupancy
 * @property {string?} limiter
 * @property {string?} fill Its achieved occupancy and its tail.
 * @property {number[][]} steps The most registers that each level of occupancy allows, and the level.
 * @property {string?} bound Which peak it is near, if that is known.
 * @property {Figure[]?} mix Each class, and then their sum.
 * @property {string?} math
 * @property {string?} options
 * @property {string} denormalMode
 * @property {string} subnormals
 * @property {Stretch[]?} overRun
 * @property {string[]} notProbed
 * @property {string[]} notChecked
 *
 * @typedef {{label: string, times: (Figure | null)[], mostly?: string}} TimeRow
 *
 * @typedef {{launch: number, count: number, text: string}} Stretch
 *
 * @typedef {Build & {side: string}} SideBuild
 */

export {};
