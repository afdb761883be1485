# Twenty cars charge overnight on one street, under a limit on each hour's load.
#
# Hour 0 begins at 18:00. Each home knows only its own car and its own hours, and the coordinator
# learns only the street's total. Many limits are met by prices, so the result has a bound.
kind: design
name: charging
objective: min
rounds: 40    # of annealing; giving them stands for --approximate

limits:
  load: {size: 14, index: hour, max: 52}    # kilowatts

# A car that draws P kW for H hours pays the tariff of each, in cents, which is least at 03:00.
agents:
  home1:
    design: {start1: 2 .. 7}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start1, start1 + 5))"}
      wait: {formula: "4 * start1"}
    uses:
      load: {formula: "3.7 if start1 <= hour < start1 + 5 else 0"}
  home2:
    design: {start2: 1 .. 8}
    utilities:
      bill: {formula: "7.4 * sum(12 + 2 * abs(h - 9) for h in range(start2, start2 + 4))"}
    uses:
      load: {formula: "7.4 if start2 <= hour < start2 + 4 else 0"}
  home3:
    design: {start3: 3 .. 8}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start3, start3 + 6))"}
      wait: {formula: "2 * start3"}
    uses:
      load: {formula: "3.7 if start3 <= hour < start3 + 6 else 0"}
  home4:
    design: {start4: 1 .. 8}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start4, start4 + 6))"}
      wait: {formula: "2 * start4"}
    uses:
      load: {formula: "3.7 if start4 <= hour < start4 + 6 else 0"}
  home5:
    design: {start5: 1 .. 9}
    utilities:
      bill: {formula: "7.4 * sum(12 + 2 * abs(h - 9) for h in range(start5, start5 + 3))"}
      wait: {formula: "2 * start5"}
    uses:
      load: {formula: "7.4 if start5 <= hour < start5 + 3 else 0"}
  home6:
    design: {start6: 0 .. 9}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start6, start6 + 5))"}
      wait: {formula: "2 * start6"}
    uses:
      load: {formula: "3.7 if start6 <= hour < start6 + 5 else 0"}
  home7:
    design: {start7: 1 .. 9}
    utilities:
      bill: {formula: "7.4 * sum(12 + 2 * abs(h - 9) for h in range(start7, start7 + 3))"}
      wait: {formula: "2 * start7"}
    uses:
      load: {formula: "7.4 if start7 <= hour < start7 + 3 else 0"}
  home8:
    design: {start8: 2 .. 9}
    utilities:
      bill: {formula: "7.4 * sum(12 + 2 * abs(h - 9) for h in range(start8, start8 + 3))"}
      wait: {formula: "2 * start8"}
    uses:
      load: {formula: "7.4 if start8 <= hour < start8 + 3 else 0"}
  home9:
    design: {start9: 3 .. 11}
    utilities:
      bill: {formula: "11 * sum(12 + 2 * abs(h - 9) for h in range(start9, start9 + 3))"}
      wait: {formula: "1 * start9"}
    uses:
      load: {formula: "11 if start9 <= hour < start9 + 3 else 0"}
  home10:
    design: {start10: 1 .. 8}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start10, start10 + 5))"}
      wait: {formula: "2 * start10"}
    uses:
      load: {formula: "3.7 if start10 <= hour < start10 + 5 else 0"}
  home11:
    design: {start11: 4 .. 7}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start11, start11 + 6))"}
    uses:
      load: {formula: "3.7 if start11 <= hour < start11 + 6 else 0"}
  home12:
    design: {start12: 4 .. 11}
    utilities:
      bill: {formula: "7.4 * sum(12 + 2 * abs(h - 9) for h in range(start12, start12 + 3))"}
      wait: {formula: "2 * start12"}
    uses:
      load: {formula: "7.4 if start12 <= hour < start12 + 3 else 0"}
  home13:
    design: {start13: 1 .. 11}
    utilities:
      bill: {formula: "11 * sum(12 + 2 * abs(h - 9) for h in range(start13, start13 + 2))"}
      wait: {formula: "4 * start13"}
    uses:
      load: {formula: "11 if start13 <= hour < start13 + 2 else 0"}
  home14:
    design: {start14: 2 .. 11}
    utilities:
      bill: {formula: "11 * sum(12 + 2 * abs(h - 9) for h in range(start14, start14 + 2))"}
      wait: {formula: "4 * start14"}
    uses:
      load: {formula: "11 if start14 <= hour < start14 + 2 else 0"}
  home15:
    design: {start15: 1 .. 8}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start15, start15 + 5))"}
      wait: {formula: "2 * start15"}
    uses:
      load: {formula: "3.7 if start15 <= hour < start15 + 5 else 0"}
  home16:
    design: {start16: 0 .. 6}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start16, start16 + 6))"}
      wait: {formula: "4 * start16"}
    uses:
      load: {formula: "3.7 if start16 <= hour < start16 + 6 else 0"}
  home17:
    design: {start17: 2 .. 11}
    utilities:
      bill: {formula: "11 * sum(12 + 2 * abs(h - 9) for h in range(start17, start17 + 3))"}
      wait: {formula: "4 * start17"}
    uses:
      load: {formula: "11 if start17 <= hour < start17 + 3 else 0"}
  home18:
    design: {start18: 2 .. 9}
    utilities:
      bill: {formula: "11 * sum(12 + 2 * abs(h - 9) for h in range(start18, start18 + 3))"}
      wait: {formula: "1 * start18"}
    uses:
      load: {formula: "11 if start18 <= hour < start18 + 3 else 0"}
  home19:
    design: {start19: 3 .. 6}
    utilities:
      bill: {formula: "3.7 * sum(12 + 2 * abs(h - 9) for h in range(start19, start19 + 6))"}
      wait: {formula: "4 * start19"}
    uses:
      load: {formula: "3.7 if start19 <= hour < start19 + 6 else 0"}
  home20:
    design: {start20: 1 .. 10}
    utilities:
      bill: {formula: "7.4 * sum(12 + 2 * abs(h - 9) for h in range(start20, start20 + 3))"}
      wait: {formula: "4 * start20"}
    uses:
      load: {formula: "7.4 if start20 <= hour < start20 + 3 else 0"}
