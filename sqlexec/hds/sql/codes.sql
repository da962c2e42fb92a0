    -- The auto tables' codes in words. Each view has its own copy, so that it can be exposed or dropped alone.
    SELECT field, code, meaning
    FROM (VALUES
        ('transaction_code', '{1,8}',   'Premium'),
        ('transaction_code', '{2}',     'Paid loss'),
        ('transaction_code', '{3}',     'Outstanding loss'),
        ('transaction_code', '{6,7}',   'Adjustment expense'),
        ('coverage_code',    '{1,9}',   'Bodily Injury'),
        ('coverage_code',    '{2}',     'Property Damage'),
        ('coverage_code',    '{3}',     'Single BI/PD Limit'),
        ('coverage_code',    '{4}',     'PIP'),
        ('coverage_code',    '{5}',     'Medical Payments'),
        ('coverage_code',    '{6,X,Y}', 'Uninsured/Underinsured'),
        ('coverage_code',    '{7}',     'Collision'),
        ('coverage_code',    '{8,T}',   'Comprehensive'),
        ('deductible_code',  '{0}',     'Full coverage'),
        ('deductible_code',  '{2}',     '$100'),
        ('deductible_code',  '{4}',     '$250'),
        ('deductible_code',  '{5}',     '$500'),
        ('deductible_code',  '{6}',     '$1000')
    ) AS meanings (field, codes, meaning), unnest(codes::text[]) AS code
    UNION ALL
    SELECT 'state', code, meaning
    FROM string_to_table(
        'AK Alaska,AL Alabama,AR Arkansas,AZ Arizona,CA California,CO Colorado,CT Connecticut,DC District of Columbia,'
        'DE Delaware,FL Florida,GA Georgia,HI Hawaii,IA Iowa,ID Idaho,IL Illinois,IN Indiana,KS Kansas,KY Kentucky,'
        'LA Louisiana,MA Massachusetts,MD Maryland,ME Maine,MI Michigan,MN Minnesota,MO Missouri,MS Mississippi,MT Montana,'
        'NC North Carolina,ND North Dakota,NE Nebraska,NH New Hampshire,NJ New Jersey,NM New Mexico,NV Nevada,NY New York,'
        'OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,PR Puerto Rico,RI Rhode Island,SC South Carolina,SD South Dakota,'
        'TN Tennessee,TX Texas,UT Utah,VA Virginia,VT Vermont,WA Washington,WI Wisconsin,WV West Virginia,WY Wyoming', ',') AS state,
        substr(state, 1, 2) AS code, substr(state, 4) AS meaning
