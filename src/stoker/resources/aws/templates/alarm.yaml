AWSTemplateFormatVersion: "2010-09-09"
Description: "AWS::CloudWatch::Alarm, as one of Aodh's threshold alarms."

Parameters:
  AlarmDescription: {Type: String, Default: An alarm}
  MetricName: {Type: String}
  Statistic: {Type: String, AllowedValues: [Average, Maximum, Minimum, SampleCount, Sum]}
  ComparisonOperator:
    Type: String
    AllowedValues:
      - GreaterThanThreshold
      - GreaterThanOrEqualToThreshold
      - LessThanThreshold
      - LessThanOrEqualToThreshold
  Threshold: {Type: String}
  Period: {Type: String}
  EvaluationPeriods: {Type: String}
  Dimensions: {Type: CommaDelimitedList, Default: ""}
  AlarmActions: {Type: CommaDelimitedList, Default: ""}
  OKActions: {Type: CommaDelimitedList, Default: ""}
  InsufficientDataActions: {Type: CommaDelimitedList, Default: ""}
  Namespace: {Type: String, Default: "", Description: It has no effect.}
  Units: {Type: String, Default: "", Description: It has no effect.}

Mappings:
  InAodh:
    Statistic: {Average: avg, Maximum: max, Minimum: min, SampleCount: count, Sum: sum}
    ComparisonOperator:
      GreaterThanThreshold: gt
      GreaterThanOrEqualToThreshold: ge
      LessThanThreshold: lt
      LessThanOrEqualToThreshold: le

Resources:
  alarm:
    Type: OS::Aodh::Alarm
    Properties:
      description: {Ref: AlarmDescription}
      meter_name: {Ref: MetricName}
      statistic:
        Fn::FindInMap: [InAodh, Statistic, Ref: Statistic]
      comparison_operator:
        Fn::FindInMap: [InAodh, ComparisonOperator, Ref: ComparisonOperator]
      threshold: {Ref: Threshold}
      period: {Ref: Period}
      evaluation_periods: {Ref: EvaluationPeriods}
      matching_metadata:
        Fn::MemberListToMap: [Name, Value, Ref: Dimensions]
      alarm_actions: {Ref: AlarmActions}
      ok_actions: {Ref: OKActions}
      insufficient_data_actions: {Ref: InsufficientDataActions}
      repeat_actions: true
