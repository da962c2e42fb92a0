# Fills homeowners.xlsx from ../patterns/homeowners-market.yaml. The workbook is made up, and is no regulator's.
workbook: homeowners.xlsx
cells:
  Cover!C4: {param: year}
  Cover!C5: {value: Acme Mutual}
  Cover!C6: {param: valued}
tables:
  - set: market
    sheet: Data
    rows: 11-50000
    keys: {state: B, zip_code: C}
    columns:
      written_premium: D
      paid_loss: E
      incurred_loss: F
      earned_premium: G
      house_years: H
      policies_in_force: I
      coverage_amount: J
      nonrenewals: K
      nonpayment_cancellations: L
      company_cancellations: M
      paid_claims: N
    missing: 0
    unlisted: append
  - set: perils
    sheet: Perils
    rows: 6-200000
    columns: {state: B, zip_code: C, peril: D, paid_claims: E, paid_loss: F, incurred_loss: G}
